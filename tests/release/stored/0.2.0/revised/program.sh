echo "time: $((10 * $1 * ${LOAD:-1}))"
