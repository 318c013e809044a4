require ["fileinto", "mailbox", "variables", "vnd.dovecot.environment", "vnd.dovecot.filter"];

# The milter adds this header to all mail but that of signed-in users. The filter gives it this user's verdict.
if exists "X-Spamnb" {
  filter "spamnb-judge" ["${env.vnd.dovecot.username}"];
}
if header :is "X-Spam-Flag" "YES" {
  fileinto :create "Junk";
  stop;
}
