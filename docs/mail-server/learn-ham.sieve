require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables"];

# To delete or refile spam is not to rescue it. Add the names that your users' mail apps give these folders.
if environment :matches "imap.mailbox" ["*Trash*", "Deleted*", "Bin", "Junk*", "Spam"] {
  stop;
}
if environment :matches "imap.user" "*" {
  pipe :copy "learn" ["ham", "${1}"];
}
