/* Searches a database of proteins for a query, by local alignment with affine gaps (Smith-Waterman-Gotoh).
 *
 * Usage: align SEQUENCES. The database is generated: random sequences, some of which hold a mutated piece of the
 * query. It prints the best hits and the sum of all scores.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { LETTERS = 20, QUERY = 300, SHORTEST = 100, LONGEST = 500, HITS = 3, GAP_OPEN = 11, GAP_EXTEND = 1 };

struct hit {
    int sequence, score, query_end, end;
};

static uint32_t state = 1;

static int draw(int limit) {
    state = state * 1664525u + 1013904223u;
    return (int)((state >> 8) % (uint32_t)limit);
}

/* Letters fall into five families, within which a substitution costs nothing. */
static int substitution(int a, int b) { return a == b ? 5 : a / 4 == b / 4 ? 0 : -2; }

static int max(int a, int b) { return a > b ? a : b; }

static int generate(unsigned char *sequence, const unsigned char *query) {
    int length = SHORTEST + draw(LONGEST - SHORTEST + 1);
    for (int i = 0; i < length; i++) sequence[i] = (unsigned char)draw(LETTERS);
    if (draw(8) == 0) {
        int from = draw(QUERY / 2);
        for (int i = draw(length / 2); i < length && from < QUERY; i++, from++) {
            if (draw(20) == 0) from += draw(4);
            if (from < QUERY && draw(10) < 6) sequence[i] = query[from];
        }
    }
    return length;
}

/* One column of the matrix at a time. `profile` has each letter's score against each place of the query. */
static struct hit align(int profile[LETTERS][QUERY], const unsigned char *sequence, int length) {
    int score[QUERY] = {0}, across[QUERY] = {0};
    struct hit best = {0, 0, 0, 0};
    for (int j = 0; j < length; j++) {
        const int *match = profile[sequence[j]];
        int diagonal = 0, above = 0, down = 0;
        for (int i = 0; i < QUERY; i++) {
            across[i] = max(across[i] - GAP_EXTEND, score[i] - GAP_OPEN);
            down = max(down - GAP_EXTEND, above - GAP_OPEN);
            above = max(max(diagonal + match[i], 0), max(across[i], down));
            diagonal = score[i];
            score[i] = above;
            if (above > best.score) best = (struct hit){0, above, i, j};
        }
    }
    return best;
}

static void keep(struct hit *hits, struct hit found) {
    for (int rank = 0; rank < HITS; rank++) {
        if (found.score > hits[rank].score) {
            struct hit displaced = hits[rank];
            hits[rank] = found;
            found = displaced;
        }
    }
}

int main(int argc, char **argv) {
    static unsigned char query[QUERY], sequence[LONGEST];
    static int profile[LETTERS][QUERY];
    struct hit hits[HITS] = {{0, 0, 0, 0}};
    long total = 0;
    int count = argc == 2 ? atoi(argv[1]) : 0;
    if (count < HITS) {
        fprintf(stderr, "usage: align SEQUENCES, at least %d\n", HITS);
        return 2;
    }
    for (int i = 0; i < QUERY; i++) {
        query[i] = (unsigned char)draw(LETTERS);
        for (int letter = 0; letter < LETTERS; letter++) profile[letter][i] = substitution(letter, query[i]);
    }
    for (int number = 0; number < count; number++) {
        int length = generate(sequence, query);
        struct hit found = align(profile, sequence, length);
        found.sequence = number;
        total += found.score;
        keep(hits, found);
    }
    for (int rank = 0; rank < HITS; rank++)
        printf("sequence %d: score %d, ends at %d in the query and %d in the sequence\n", hits[rank].sequence,
               hits[rank].score, hits[rank].query_end, hits[rank].end);
    printf("total %ld\n", total);
    return 0;
}
