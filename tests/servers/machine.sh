# The first process of a Machine: sh -e machine.sh CHANGES SPAMNB [UNPACKED_POSTFIX]
changes=$1 spamnb=$2 packages=${3-}
# These mounts must never be the real machine's.
test $$ = 1
umask 022

mkdir "$changes"
mount -t tmpfs tmpfs "$changes"
for folder in etc usr var; do
    mkdir "$changes/$folder" "$changes/$folder.work"
    layers="lowerdir=${packages:+$packages/$folder:}/$folder,upperdir=$changes/$folder,workdir=$changes/$folder.work"
    mount -t overlay overlay -o "$layers" "/$folder"
done
mount -t tmpfs -o mode=755 tmpfs /run
ip link set lo up
hostname mail.example.org
rm -f /etc/hosts /etc/resolv.conf
echo '127.0.0.1 localhost mail.example.org' > /etc/hosts
echo 'nameserver 127.0.0.1' > /etc/resolv.conf

ln -sf "$spamnb" /usr/local/bin/spamnb
install -m 755 "$(dirname "$0")/systemctl.sh" /usr/local/bin/systemctl

if [ -n "$packages" ]; then
    # What installing the packages would have done.
    adduser --quiet --system --group --no-create-home postfix
    addgroup --quiet --system postdrop
    chown postfix /var/lib/postfix
    cp /usr/share/postfix/master.cf.dist /etc/postfix/master.cf
    cat /usr/share/postfix/main.cf.debian /usr/share/postfix/main.cf.tls > /etc/postfix/main.cf
    touch /etc/postfix/dynamicmaps.cf
    chown root:postdrop /usr/sbin/postqueue /usr/sbin/postdrop
    chmod 2555 /usr/sbin/postqueue /usr/sbin/postdrop
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mail.example.org \
        -keyout /etc/ssl/private/ssl-cert-snakeoil.key -out /etc/ssl/certs/ssl-cert-snakeoil.pem 2> /dev/null
    ln -sf /etc/ssl/certs/ssl-cert-snakeoil.pem /etc/dovecot/private/dovecot.pem
    ln -sf /etc/ssl/private/ssl-cert-snakeoil.key /etc/dovecot/private/dovecot.key

    # Loopback only, no relaying, no DNS, and logs without syslog.
    postconf -e myhostname=mail.example.org inet_interfaces=loopback-only inet_protocols=ipv4 \
        default_transport=error relay_transport=error smtpd_peername_lookup=no alias_maps= alias_database= \
        recipient_delimiter=+ in_flow_delay=0 maillog_file=/var/log/postfix.log
    printf 'listen = 127.0.0.1\nlog_path = /var/log/dovecot.log\n' > /etc/dovecot/local.conf
fi

echo up
# Until the test closes our input. A shell that waits also reaps the daemons that end.
cat > /dev/null
