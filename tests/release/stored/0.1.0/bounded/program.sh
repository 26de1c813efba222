[ "$1" = 5 ] && exit 3
[ "$1" = 6 ] && sleep 1
[ "$1" = 7 ] && [ ! -e mended ] && exit 4
echo "time: $((100 / $1 + $(cat "$2"))) memory: $((10 * $1))"
