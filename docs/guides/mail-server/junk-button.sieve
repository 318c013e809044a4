# Made by scripts/make_junk_button.py, from the same list of folder names that sweeps use.
require ["copy", "environment", "imapsieve", "special-use", "variables", "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

if environment :matches "imap.mailbox" "*" { set "to" "${1}"; }
if specialuse_exists "${to}" "\\Junk" { set "to" "\\Junk"; }

# An upload comes from no folder. mbsync and Outlook move messages that way.
set "from" "";
if allof (environment :is "imap.cause" "COPY", environment :matches "vnd.dovecot.mailbox-from" "*") {
  set "from" "${1}";
  if specialuse_exists "${from}" "\\Junk" { set "from" "\\Junk"; }
}

# spamnb decides what a move means. This test only avoids calling it for most moves that do not involve Junk.
if anyof (string :is "${from}" "", string :is "${to}" "INBOX",
  string :comparator "i;ascii-casemap" :contains "${from} ${to}" [
  "junk",
  "spam",
  "bulk",
  "COURRIER INDÉSIRABLE", "courrier indésirable",
  "INDÉSIRABLES", "indésirables",
  "pourriel",
  "correo no deseado",
  "posta indesiderata",
  "LIXO ELETRÔNICO", "lixo eletrônico",
  "ongewenste e-mail",
  "SKRÄPPOST", "skräppost",
  "СПАМ", "Спам", "спам",
  "НЕЖЕЛАТЕЛЬНАЯ ПОЧТА", "Нежелательная Почта", "Нежелательная почта", "нежелательная почта",
  "垃圾邮件",
  "垃圾郵件",
  "迷惑メール",
  "스팸",
  "정크 메일"
]) {
  if specialuse_exists "${to}" "\\Trash" { set "to" "\\Trash"; }
  elsif specialuse_exists "${to}" "\\Drafts" { set "to" "\\Drafts"; }
  elsif specialuse_exists "${to}" "\\Sent" { set "to" "\\Sent"; }
  pipe :copy "moved" ["${from}", "${to}"];
}
