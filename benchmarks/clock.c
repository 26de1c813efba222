/* A matrix product for clock.py. Its arguments are the order of the loops, the tile and the padding of a row. */
#include <stdio.h>
#include <stdlib.h>

#define N 640

#define LOOP(x) for (int x = x##0, end = x + tile < N ? x + tile : N; x < end; x++)
#define NEST(x, y, z) LOOP(x) LOOP(y) LOOP(z) c[i * row + j] += a[i * row + k] * b[k * row + j]

static void block(const char *order, int i0, int j0, int k0, int tile, long row, const REAL *restrict a,
                  const REAL *restrict b, REAL *restrict c) {
    if (order[0] == 'i' && order[1] == 'j') NEST(i, j, k);
    else if (order[0] == 'i') NEST(i, k, j);
    else if (order[0] == 'j' && order[1] == 'i') NEST(j, i, k);
    else if (order[0] == 'j') NEST(j, k, i);
    else if (order[1] == 'i') NEST(k, i, j);
    else NEST(k, j, i);
}

int main(int count, char **words) {
    if (count != 4) return fputs("usage: product ORDER TILE PADDING\n", stderr), 2;
    int tile = atoi(words[2]);
    long row = 1024 + atoi(words[3]);
    REAL *a = calloc(N * row, sizeof *a), *b = calloc(N * row, sizeof *b), *c = calloc(N * row, sizeof *c);
    for (long at = 0; at < N * row; at++) a[at] = 1, b[at] = 2;
    for (int i = 0; i < N; i += tile)
        for (int j = 0; j < N; j += tile)
            for (int k = 0; k < N; k += tile) block(words[1], i, j, k, tile, row, a, b, c);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            if (c[i * row + j] != 2 * N) return fputs("the product is wrong\n", stderr), 1;
}
