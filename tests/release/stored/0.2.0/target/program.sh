[ "$1" = 5 ] && exit 3
[ "$1" = 1 ] && sleep 2
cp folder/pending/*.json ticket.json
echo "$@" > "$3/out"
sleep 0.0$2
exit 10
