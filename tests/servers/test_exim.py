"""The Exim recipe, on top of Debian's own settings."""

import shutil

from daemon import HAM_RAW, SPAM_RAW, header
from machine import Machine
from support import ROOT, absent, program, run, wait_until


def test_debian_s_exim_starts_and_tags(public_folder, sample_model):
    if "Content_Scanning" not in run(program("exim4"), "-bV").out:
        absent("an Exim with content scanning, such as exim4-daemon-heavy")
    with Machine(public_folder, postfix=False) as machine:
        shutil.copy(sample_model, machine.home / "model")
        machine.sh(f"""
            adduser --system --group --no-create-home spamnb
            adduser --home /var/ada --disabled-password --gecos '' ada
            install -D -o spamnb ~/model /var/lib/spamnb/model.joblib
            install -D -m 644 {ROOT}/docs/guides/mail-server/config.toml /etc/spamnb/config.toml
            sed -i -E '/^(milter|judge_at_delivery|aliases|user_models|site_reports)/d' /etc/spamnb/config.toml
            cp {ROOT}/docs/guides/mail-server/spamnb.service /etc/systemd/system/
            systemctl start spamnb
            sed -i "s/^dc_minimaldns=.*/dc_minimaldns='true'/" /etc/exim4/update-exim4.conf.conf
        """)
        machine.follow("docs/guides/recipes.md", "Exim")

        def deliver(raw):
            machine.sh(": > /var/mail/ada; chown ada:mail /var/mail/ada; chmod 660 /var/mail/ada")
            with machine.smtp() as client:
                client.sendmail("someone@sender.example", ["ada@localhost"], raw.replace(b"\n", b"\r\n"))
            wait_until(lambda: raw[-20:] in machine.sh("cat /var/mail/ada").stdout)
            return machine.sh("cat /var/mail/ada").stdout

        forged = b"X-Spam-Flag: YES\nX-Spamnb: spam\nX-Spam-Status: Yes\n"
        ham = deliver(forged + HAM_RAW)
        assert (header(ham), header(ham, "X-Spam-Flag")) == (None, None)
        assert header(ham, "X-Spam-Status").startswith("No, score=")
        assert header(deliver(forged + SPAM_RAW), "X-Spam-Flag") == "YES"
        machine.sh("systemctl stop spamnb")
        assert header(deliver(forged + SPAM_RAW), "X-Spam-Flag") is None
