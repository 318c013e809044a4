require ["fileinto", "mailbox", "vnd.dovecot.filter"];

# The milter adds this header to all mail but that of signed-in users. The filter gives it this user's verdict.
if exists "X-Spamnb" {
  filter "judge";
}
if header :is "X-Spam-Flag" "YES" {
  fileinto :create "Junk";
  stop;
}
