case $1 in i) steps=30 ;; j) steps=20 ;; k) steps=10 ;; esac
[ -n "$3" ] && steps=$((steps - 5))
echo $((steps * $2))
exit 10
