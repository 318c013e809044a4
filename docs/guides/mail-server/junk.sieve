require ["fileinto", "mailbox", "variables", "vnd.dovecot.environment", "vnd.dovecot.filter"];

# The milter adds X-Spamnb to all mail, except mail from signed-in users. Replace it with this user's verdict.
if exists "X-Spamnb" {
  filter "spamnb-judge" ["${env.vnd.dovecot.username}"];
}
if header :is "X-Spam-Flag" "YES" {
  fileinto :create "Junk";
  stop;
}
