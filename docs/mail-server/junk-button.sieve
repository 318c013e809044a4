# Made by docs/make_junk_button.py, from the same list of folder names that sweeps use.
require ["copy", "environment", "imapsieve", "special-use", "variables", "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

# An upload has no folder that it comes from. mbsync and Outlook move messages that way.
set "from" "";
if environment :matches "vnd.dovecot.mailbox-from" "*" { set "from" "${1}"; }
if environment :matches "imap.mailbox" "*" { set "to" "${1}"; }
if environment :is "imap.cause" "APPEND" { set "from" ""; }

# What the admin has marked a folder as counts before its name.
if specialuse_exists "${from}" "\\Junk" { set "from" "\\Junk"; }
if specialuse_exists "${to}" "\\Junk" { set "to" "\\Junk"; }
if specialuse_exists "${to}" "\\Trash" { set "to" "\\Trash"; }
if specialuse_exists "${to}" "\\Drafts" { set "to" "\\Drafts"; }
if specialuse_exists "${to}" "\\Sent" { set "to" "\\Sent"; }

# spamnb decides what a move means. This test only spares it the moves that have nothing to do with Junk.
if anyof (string :is "${from}" "", string :matches ["${from}", "${to}"] [
  "*junk", "*spam", "*junk e-mail", "*junk email", "*junk mail", "*junk-e-mail", "*bulk",
  "*bulk mail", "*spamverdacht", "*COURRIER INDÉSIRABLE", "*courrier indésirable", "*INDÉSIRABLES",
  "*indésirables", "*pourriel", "*correo no deseado", "*posta indesiderata", "*LIXO ELETRÔNICO",
  "*lixo eletrônico", "*ongewenste e-mail", "*SKRÄPPOST", "*skräppost", "*СПАМ", "*Спам", "*спам",
  "*НЕЖЕЛАТЕЛЬНАЯ ПОЧТА", "*Нежелательная Почта", "*Нежелательная почта", "*нежелательная почта",
  "*垃圾邮件", "*垃圾郵件", "*迷惑メール", "*스팸", "*스팸메일함", "*정크 메일"
]) {
  pipe :copy "moved" ["${from}", "${to}"];
}
