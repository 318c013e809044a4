#!/bin/sh -e
# Stands in for systemctl on a Machine. spamnb is started as its installed unit file says.
for service; do :; done
unit=/etc/systemd/system/spamnb.service
setting() { sed -n "s/^$1=//p" $unit; }

stop() {
    case $service in
        postfix) pid=/var/spool/postfix/pid/master.pid ;;
        dovecot) pid=/run/dovecot/master.pid ;;
        spamass-milter) pid=/run/spamass/spamass.pid ;;
        exim4) pid=/run/exim4/exim.pid ;;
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
        spamnb)
            user=$(setting User)
            install -d -o "$user" -g "$user" "/run/$(setting RuntimeDirectory)"
            : > /var/log/spamnb.log
            cd /
            env -i "$(setting Environment)" /usr/bin/setpriv --reuid "$user" --regid "$user" --init-groups \
                --no-new-privs $(setting ExecStart) >> /var/log/spamnb.log 2>&1 &
            echo $! > /run/spamnb.pid
            until grep -q 'spamnb: listening on' /var/log/spamnb.log; do
                kill -0 $! || { cat /var/log/spamnb.log; exit 1; }
                sleep 0.02
            done
            ;;
    esac
}

stop
[ "$1" = stop ] || (start) < /dev/null > /var/log/start.log 2>&1 || { cat /var/log/start.log >&2; exit 1; }
