/* Jacobi sweeps of the 7-point stencil on a cube.
 *
 *   stencil N     times sweeps over N^3 points; prints nanoseconds for each point updated, and a checksum
 *
 * Set when compiling: ORDER (the loops from outermost to innermost; x is contiguous) and UNROLL.
 * Set in the environment: TILE_X, TILE_Y, TILE_Z (0 or unset: no tiling) and OMP_NUM_THREADS.
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef ORDER
#define ORDER zyx
#endif
#ifndef UNROLL
#define UNROLL 1
#endif

#define UPDATES 6e7 /* for each run, so that every size takes about as long */

#define PRAGMA(text) _Pragma(#text)
#define UNROLLED(times) PRAGMA(GCC unroll times)
#define LOOP(axis) for (long axis = axis##0; axis < axis##1; axis++)
#define NEST_zyx LOOP(z) LOOP(y) UNROLLED(UNROLL) LOOP(x)
#define NEST_yzx LOOP(y) LOOP(z) UNROLLED(UNROLL) LOOP(x)
#define NEST_zxy LOOP(z) LOOP(x) UNROLLED(UNROLL) LOOP(y)
#define JOIN(left, right) left##right
#define NEST(order) JOIN(NEST_, order)

static long smaller(long a, long b) { return a < b ? a : b; }

static long tile(const char *name, long n) {
    const char *text = getenv(name);
    long size = text ? atol(text) : 0;
    return size > 0 ? smaller(size, n) : n;
}

/* Not inlined: inside an OpenMP region the compiler forgets that the two grids do not overlap. */
__attribute__((noinline)) static void update(double *restrict next, const double *restrict now, long side, long x0,
                                             long x1, long y0, long y1, long z0, long z1) {
    const long plane = side * side;
    NEST(ORDER) {
        const long i = z * plane + y * side + x;
        next[i] = 0.4 * now[i] +
                  0.1 * (now[i - 1] + now[i + 1] + now[i - side] + now[i + side] + now[i - plane] + now[i + plane]);
    }
}

static void sweep(double *next, const double *now, long n, long tx, long ty, long tz) {
#pragma omp parallel for collapse(3) schedule(static)
    for (long z = 1; z <= n; z += tz)
        for (long y = 1; y <= n; y += ty)
            for (long x = 1; x <= n; x += tx)
                update(next, now, n + 2, x, smaller(x + tx, n + 1), y, smaller(y + ty, n + 1), z,
                       smaller(z + tz, n + 1));
}

/* Start from one eigenvector of the sweep, so that the right answer is known in closed form; see check.py. */
static void fill(double *grid, double *spare, long n) {
    const long side = n + 2;
    double(*wave)[side] = calloc(3, sizeof *wave);
    for (int axis = 0; axis < 3; axis++)
        for (long i = 1; i <= n; i++) wave[axis][i] = sin((axis + 1) * M_PI * i / (n + 1));
#pragma omp parallel for schedule(static)
    for (long z = 0; z < side; z++)
        for (long y = 0; y < side; y++)
            for (long x = 0; x < side; x++) {
                const long i = (z * side + y) * side + x;
                grid[i] = spare[i] = wave[0][x] * wave[1][y] * wave[2][z];
            }
    free(wave);
}

int main(int argc, char **argv) {
    const long n = argc == 2 ? atol(argv[1]) : 0;
    if (n < 4 || n > 2000) {
        fprintf(stderr, "usage: stencil N, with N from 4 to 2000\n");
        return 2;
    }
    const long cells = (n + 2) * (n + 2) * (n + 2), sweeps = (long)fmin(500, ceil(UPDATES / (n * n * n)));
    double *now = malloc(cells * sizeof *now), *next = malloc(cells * sizeof *next);
    if (!now || !next) {
        fprintf(stderr, "out of memory\n");
        return 1;
    }
    fill(now, next, n);

    const long tx = tile("TILE_X", n), ty = tile("TILE_Y", n), tz = tile("TILE_Z", n);
    const double began = omp_get_wtime();
    for (long done = 0; done < sweeps; done++) {
        sweep(next, now, n, tx, ty, tz);
        double *swap = now;
        now = next;
        next = swap;
    }
    const double seconds = omp_get_wtime() - began;

    double checksum = 0;
    for (long i = 0; i < cells; i++) checksum += now[i] * now[i];
    printf("{\"n\": %ld, \"sweeps\": %ld, \"ns_per_point\": %.5f, \"checksum\": %.17g}\n", n, sweeps,
           1e9 * seconds / sweeps / (n * n * n), checksum);
    return 0;
}
