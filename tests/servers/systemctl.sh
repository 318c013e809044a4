#!/bin/sh -e
# Stands in for systemctl on a Machine. spamnb is started and reloaded as its installed unit file says.
for service; do :; done
unit=/etc/systemd/system/spamnb.service
setting() { sed -n "s/^$1=//p" $unit; }
# Replaces the shell that calls it.
as_the_unit() {
    user=$(setting User)
    cd /
    exec env -i "$(setting Environment)" /usr/bin/setpriv --reuid "$user" --regid "$user" --init-groups \
        --no-new-privs "$@"
}

stop() {
    case $service in
        postfix) pid=/var/spool/postfix/pid/master.pid ;;
        dovecot) pid=/run/dovecot/master.pid ;;
        spamass-milter) pid=/run/spamass/spamass.pid ;;
        exim4) pid=/run/exim4/exim.pid ;;
        opendkim | opendmarc) pid=/run/$service/$service.pid ;;
        spamnb) pid=/run/spamnb.pid ;;
    esac
    if pid=$(cat $pid 2> /dev/null) && kill $pid 2> /dev/null; then
        while kill -0 $pid 2> /dev/null; do sleep 0.02; done
    fi
}

start() {
    case $service in
        postfix) postfix start ;;
        dovecot) dovecot ;;
        exim4) update-exim4.conf && install -d -o Debian-exim /run/exim4 && exim4 -bd ;;
        spamass-milter) /etc/init.d/spamass-milter start ;;
        opendkim | opendmarc)
            $service
            until [ -s /run/$service/$service.pid ] && ss -xl | grep -q /$service.sock; do sleep 0.02; done
            ;;
        spamnb)
            user=$(setting User)
            install -d -o "$user" -g "$user" "/run/$(setting RuntimeDirectory)"
            : > /var/log/spamnb.log
            as_the_unit $(setting ExecStart) >> /var/log/spamnb.log 2>&1 &
            echo $! > /run/spamnb.pid
            until grep -q 'spamnb: listening on' /var/log/spamnb.log; do
                kill -0 $! || { cat /var/log/spamnb.log; exit 1; }
                sleep 0.02
            done
            ;;
    esac
}

reload() {
    pid=$(cat /run/spamnb.pid 2> /dev/null) && kill -0 $pid 2> /dev/null || { echo 'spamnb is not active'; exit 1; }
    grep -q ^ExecReload= $unit || { echo 'spamnb has no ExecReload'; exit 1; }
    setting ExecReload | sed "s/\$MAINPID/$pid/g" | while read -r command; do
        output=$(as_the_unit env MAINPID=$pid $command < /dev/null 2>&1) || { printf '%s\n' "$output"; exit 1; }
    done
}

# For the other services, a restart does for a reload.
if [ "$1 $service" = 'reload spamnb' ]; then
    reload >&2
    exit
fi
stop
[ "$1" = stop ] || (start) < /dev/null > /var/log/start.log 2>&1 || { cat /var/log/start.log >&2; exit 1; }
