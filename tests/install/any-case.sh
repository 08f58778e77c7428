#!/usr/bin/env bash
# Run by .ci/test-exfat in the folder $1, where case is ignored: a file is one file however it is spelt.
# shellcheck source=tests/install/expect.sh
source "$(dirname "$0")/expect.sh"

mkdir -p "$1"/project/{Src,vault}
cd "$1/project"
printf 'one\ntwo\n' >Src/Notes.txt
echo key >vault/key.txt
[[ -f src/NOTES.TXT ]] || fail "$1 does not ignore case"

echo "another spelling meets the same ledger"
readledger read --agent bob Src/Notes.txt >/dev/null
expect 'Src/Notes.txt' readledger read --agent ann src/notes.txt
expect '|dos' readledger edit --agent bob SRC/NOTES.TXT --old-string two --new-string dos
refused stale_read readledger edit --agent ann Src/notes.TXT --start 2 --new-string deux
expect '[unchanged]' readledger read --agent bob --root "$1/PROJECT" src/notes.txt --start 2
expect $'one\ndos' cat Src/Notes.txt

echo "an edit keeps the file's name, and a new file goes into the folder that is there"
expect 'Src/New.txt' readledger write --agent ann src/New.txt --content new
[[ $(echo Src/*) == 'Src/New.txt Src/Notes.txt' ]] || fail "the folder holds $(echo Src/*)"

echo "deny globs hold for every spelling"
refused path_denied readledger read --deny vault/ VAULT/key.txt
refused path_denied readledger write --deny vault/ Vault/new.txt --content new
refused path_denied readledger read --deny '*.TXT' Src/Notes.txt
refused path_denied readledger write --deny .env .ENV --content new
echo ok
