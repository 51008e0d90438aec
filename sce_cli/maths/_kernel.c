/* The kernel of numpy_kernel.py in plain C, with the cast, exp and sum fused into one pass.
 *
 * Every loop runs over a tile of LANES values, so that the compiler vectorises it. A slab is
 * outer x classes x inner. Where a position's many classes lie side by side, the lanes run along
 * them and are merged at the end. Otherwise each lane is a position, and the classes take turns.
 */
#include <Python.h>

#include <math.h>
#include <stdint.h>
#include <string.h>

/* setup.py switches these off. If they are still on, no kernel is better than a wrong one. */
#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "The kernel needs exact IEEE arithmetic."
#endif

#if defined(__GNUC__)
#define INLINE static inline __attribute__((always_inline))
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define INLINE static inline
#define PREFETCH(address) (void)(address)
#define restrict __restrict
#endif

#define LANES 64
#define FEW_CLASSES 64 /* as in core.py */
#define CACHE_LINE 64  /* bytes */
#define EACH(lane, count) for (Py_ssize_t lane = 0; lane < (count); lane++)

typedef double Lanes[LANES];

INLINE uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, 8);
    return bits;
}

INLINE double from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, 8);
    return value;
}

static const double LN2_HIGH = 0x1.62e42fee00000p-1, LN2_LOW = 0x1.a39ef35793c76p-33;
static const double ROUNDER = 0x1.8p52; /* adding it leaves a whole number in the lowest bits */

/* Chebyshev fits from mpmath.chebyfit: C of (exp(r) - 1 - r) / r^2 for |r| < ln 2 / 2, and L of
 * (2 atanh(s) / s - 2) / s^2 in s^2, for |s| < 0.172. */
static const double C2 = 0x1.0000000000001p-1, C3 = 0x1.5555555555556p-3;
static const double C4 = 0x1.5555555553d63p-5, C5 = 0x1.11111111109b3p-7;
static const double C6 = 0x1.6c16c1788bd90p-10, C7 = 0x1.a01a01a7c41d5p-13;
static const double C8 = 0x1.a019b90d2ae7ap-16, C9 = 0x1.71de0dae63bb3p-19;
static const double C10 = 0x1.289185613a3d6p-22, C11 = 0x1.af38a9b0ec855p-26;
static const double L1 = 0x1.5555555555558p-1, L2 = 0x1.9999999995273p-2;
static const double L3 = 0x1.2492492dfd86cp-2, L4 = 0x1.c71c62d5e53e0p-3;
static const double L5 = 0x1.7462b91b8df65p-3, L6 = 0x1.39fdcceb4bb45p-3;
static const double L7 = 0x1.2b5f68a50d903p-3;

/* These functions go in stages: a processor overlaps short loops far better than one long one. */

/* Each is one instruction, and gives `other` if either is NaN. */
INLINE double larger(double value, double other) { return value > other ? value : other; }
INLINE double smaller(double value, double other) { return value < other ? value : other; }

/* Volatile, or the compiler turns the two instructions that clamp to them into slower branches. */
static const volatile double LOWEST = -709.0, LOWEST_SUBNORMAL = -746.0, HIGHEST = 710.0;

/* With k = x / ln 2 rounded, gives exp(x) / 2^k - 1, and k + 1023 in the low bits of `exponent`. */
INLINE void reduced_exp(double *restrict y, double *restrict exponent, const double *restrict x, double lowest) {
    double highest = HIGHEST;
    EACH(l, LANES) {
        double bounded = smaller(highest, larger(lowest, x[l]));
        exponent[l] = bounded * 0x1.71547652b82fep0 + (ROUNDER + 1023);
        double k = exponent[l] - (ROUNDER + 1023);
        y[l] = (bounded - k * LN2_HIGH) - k * LN2_LOW;
    }
    EACH(l, LANES) {
        double r = y[l], r2 = r * r;
        double even = (((C10 * r2 + C8) * r2 + C6) * r2 + C4) * r2 + C2;
        double odd = (((C11 * r2 + C9) * r2 + C7) * r2 + C5) * r2 + C3;
        y[l] = r + r2 * (even + r * odd);
    }
}

/* The power of 2 is applied in two halves, which reach the subnormal numbers and infinity. */
INLINE void exp_of_lanes(double *restrict x) {
    Lanes y, exponent;
    double lowest = LOWEST_SUBNORMAL;
    reduced_exp(y, exponent, x, lowest);
    EACH(l, LANES) {
        uint64_t both = bits_of(exponent[l]) + 1023, half = both >> 1;
        double first = from_bits(half << 52), second = from_bits((both - half) << 52);
        /* Multiplying down to 0 would be slow on some processors. */
        x[l] = (y[l] * first + first) * (x[l] < lowest ? 0.0 : second);
    }
}

/* Quicker, but 0 from -708.8 down, and not finite from 709.5 up. */
INLINE double quick_exp(double reduced, double exponent) {
    double power = from_bits(bits_of(exponent) << 52);
    return reduced * power + power;
}

/* For x >= 0. With 1 + x = 2^k (1 + f) and s = f / (2 + f), ln(1 + f) is a short series in s. */
INLINE void log1p_of_lanes(double *restrict x, int count) {
    const uint64_t half_root_2 = bits_of(0x1.6a09e667f3bcdp-1);
    Lanes k, f, s, lost;
    EACH(l, count) {
        double u = 1.0 + x[l];
        uint64_t moved = bits_of(u) + (bits_of(1.0) - half_root_2);
        k[l] = from_bits(bits_of(0x1p52) | moved >> 52) - (0x1p52 + 1023);
        f[l] = from_bits((moved & 0xfffffffffffff) + half_root_2) - 1.0;
        lost[l] = (x[l] - (u - 1.0)) / u;
    }
    EACH(l, count) s[l] = f[l] / (2.0 + f[l]);
    EACH(l, count) {
        double z = s[l] * s[l], z2 = z * z, half_square = 0.5 * f[l] * f[l];
        double odd = ((L7 * z2 + L5) * z2 + L3) * z2 + L1, even = (L6 * z2 + L4) * z2 + L2;
        s[l] = half_square - s[l] * (half_square + (z * odd + z2 * even));
    }
    EACH(l, count) {
        double small = s[l] - (k[l] * LN2_LOW + lost[l]);
        x[l] = x[l] < INFINITY ? k[l] * LN2_HIGH + (f[l] - small) : x[l];
    }
}

/* cap * tanh(x / cap), but an infinity stays. With t = exp(2 |x| / cap) - 1, tanh is t / (t + 2). */
INLINE void soft_cap_of_lanes(double *restrict x, double cap) {
    Lanes doubled, y, exponent;
    EACH(l, LANES) doubled[l] = smaller(50.0, 2.0 * fabs(x[l]) / cap);
    reduced_exp(y, exponent, doubled, LOWEST);
    EACH(l, LANES) {
        double power = from_bits(bits_of(exponent[l]) << 52), t = y[l] * power + (power - 1.0);
        x[l] = fabs(x[l]) < INFINITY ? copysign(cap * (t / (t + 2.0)), x[l]) : x[l];
    }
}

/* Kahan's sum: a row of 128,000 classes loses no digit. */
typedef struct {
    Lanes total, excess;
} Sums;

INLINE void add_to(Sums *restrict sums, Py_ssize_t lane, double value) {
    double corrected = value - sums->excess[lane], total = sums->total[lane] + corrected;
    sums->excess[lane] = (total - sums->total[lane]) - corrected;
    sums->total[lane] = total;
}

enum Operation { EXP, LOG1P, SOFT_CAP, LABEL_LOSSES, TOP_CLASSES, SOFTMAX, EXPONENTIALS, MOMENTS, DIVERGENCES };

typedef struct {
    const char *values;
    int is_double;
} Slab;

typedef struct {
    enum Operation operation;
    Py_ssize_t outer, classes, inner;
    Slab a, b;
    double scale;
    Py_ssize_t *classes_of; /* per position: the label that comes in, or the top class that goes out */
    double *columns;        /* rows of one number per position; see c_kernel.py */
    double *exponentials;
} Work;

/* The values that a tile's lanes hold at each turn, and where its results go. */
typedef struct {
    int is_along; /* one position, with the lanes along its classes */
    Py_ssize_t start, lane_step, turn_step, turns, lanes, position, positions, classes;
} Tile;

INLINE void load(double *restrict x, Slab slab, Py_ssize_t start, Py_ssize_t step, Py_ssize_t count) {
    const double *doubles = (const double *)slab.values + (slab.is_double ? start : 0);
    const float *floats = (const float *)slab.values + (slab.is_double ? 0 : start);
    if (step == 1 && count == LANES && !slab.is_double) {
        EACH(l, LANES) x[l] = floats[l];
    } else if (step == 2 && count == LANES && !slab.is_double) {
        EACH(l, LANES) x[l] = floats[2 * l];
    } else if (step == 1 && count == LANES) {
        EACH(l, LANES) x[l] = doubles[l];
    } else {
        EACH(l, LANES) x[l] = -INFINITY; /* a masked class adds nothing */
        if (slab.is_double) {
            EACH(l, count) x[l] = doubles[l * step];
        } else {
            EACH(l, count) x[l] = floats[l * step];
        }
    }
}

INLINE Py_ssize_t filled_lanes(const Tile *t, Py_ssize_t turn) {
    return t->is_along && turn == t->turns - 1 ? t->classes - turn * LANES : t->lanes;
}

/* Asks early for a later turn's values. The processor cannot foresee many classes that lie far apart. */
INLINE void prefetch_turn(Slab slab, const Tile *t, Py_ssize_t turn) {
    if (t->is_along || t->turns <= FEW_CLASSES || t->lanes < LANES || turn >= t->turns) return;
    const char *values = slab.values + (t->start + turn * t->turn_step) * (slab.is_double ? 8 : 4);
    EACH(line, LANES * 4 / CACHE_LINE) PREFETCH(values + line * CACHE_LINE);
}

/* Loads a turn's values, and gives the class of lane 0. Along the classes, lane l holds l more. */
INLINE double load_turn(double *restrict x, Slab slab, const Tile *t, Py_ssize_t turn) {
    prefetch_turn(slab, t, turn + 8);
    load(x, slab, t->start + turn * t->turn_step, t->lane_step, filled_lanes(t, turn));
    return (double)(t->is_along ? turn * LANES : turn);
}

/* Each lane gets its position's number. */
INLINE void spread(double *restrict lanes, const double *restrict of_positions, const Tile *t) {
    if (t->is_along) {
        EACH(l, LANES) lanes[l] = of_positions[0];
    } else {
        EACH(l, LANES) lanes[l] = 0.0;
        EACH(l, t->lanes) lanes[l] = of_positions[l];
    }
}

/* For each lane, the result of load_turn at which it holds its position's class. */
INLINE void spread_classes(double *restrict turn_of, const Py_ssize_t *classes, const Tile *t) {
    if (t->is_along) {
        for (int l = 0; l < LANES; l++) turn_of[l] = (double)classes[0] - l;
    } else {
        EACH(l, LANES) turn_of[l] = 0.0;
        EACH(l, t->lanes) turn_of[l] = (int32_t)classes[l];
    }
}

/* These two merge the lanes of one position into lane 0. */
INLINE void merge_sums(double *restrict lanes, const Tile *t) {
    for (int half = t->is_along ? LANES / 2 : 0; half; half /= 2) EACH(l, half) lanes[l] += lanes[l + half];
}

INLINE void merge_largest(double *restrict lanes, const Tile *t) {
    for (int half = t->is_along ? LANES / 2 : 0; half; half /= 2)
        EACH(l, half) lanes[l] = larger(lanes[l + half], lanes[l]);
}

INLINE double *column(const Work *w, const Tile *t, int row) {
    return w->columns + row * t->positions + t->position;
}

INLINE void store(const Work *w, const Tile *t, int row, const double *lanes) {
    double *restrict to = column(w, t, row);
    EACH(l, t->is_along ? 1 : t->lanes) to[l] = lanes[l];
}

/* Adds exp of each class but the label to `others`, and gives exp of the label in `own`. */
INLINE void add_exponentials(const Work *w, const Tile *t, Sums *restrict others, double *restrict own) {
    Lanes x, y, exponent, label, lately = {0};
    Py_ssize_t label_turn = w->classes_of[t->position] / LANES;
    spread_classes(label, w->classes_of + t->position, t);
    EACH(turn, t->turns) {
        double at = load_turn(x, w->a, t, turn);
        reduced_exp(y, exponent, x, LOWEST);
        if (t->is_along && turn != label_turn) {
            EACH(l, LANES) lately[l] += quick_exp(y[l], exponent[l]);
        } else {
            EACH(l, LANES) {
                double power = quick_exp(y[l], exponent[l]), elsewhere = label[l] == at ? 0.0 : power;
                own[l] += power - elsewhere;
                lately[l] += elsewhere;
            }
        }
        if (turn % 8 == 7 || turn == t->turns - 1) {
            EACH(l, LANES) add_to(others, l, lately[l]);
            EACH(l, LANES) lately[l] = 0.0;
        }
    }
}

INLINE void label_losses(const Work *w, const Tile *t) {
    Lanes x, own = {0}, unmasked = {0};
    Sums others = {{0}, {0}};
    int count = t->is_along ? 1 : LANES;
    uint64_t has_zero = 0;
    add_exponentials(w, t, &others, own);
    merge_sums(own, t);
    merge_sums(others.total, t);
    /* A sum of 0 is exact if the other classes are all masked, and else has lost their digits. */
    EACH(l, count) has_zero |= (bits_of(others.total[l]) - 1) >> 63;
    if (has_zero) {
        EACH(turn, t->turns) {
            load_turn(x, w->a, t, turn);
            EACH(l, LANES) unmasked[l] += x[l] == -INFINITY ? 0.0 : 1.0;
        }
        merge_sums(unmasked, t);
    }
    EACH(l, count) {
        double rest = others.total[l], ratio = rest / own[l];
        int is_safe = (own[l] > 1e-280) & (own[l] < INFINITY) & (ratio < INFINITY);
        x[l] = is_safe & ((rest > 1e-280) | (unmasked[l] == 1.0)) ? ratio : NAN;
    }
    log1p_of_lanes(x, count);
    store(w, t, 0, x);
}

/* The top class, and its logit in row 0. A NaN is passed over here, and shows in every sum. */
INLINE void peaks(const Work *w, const Tile *t) {
    Lanes x, peak, top = {0};
    EACH(l, LANES) peak[l] = -INFINITY;
    EACH(turn, t->turns) {
        double at = load_turn(x, w->a, t, turn);
        EACH(l, LANES) top[l] += (at - top[l]) * (double)(x[l] > peak[l]);
        EACH(l, LANES) peak[l] = larger(x[l], peak[l]);
    }
    if (t->is_along) { /* a tie goes to the first class */
        memcpy(x, peak, sizeof x);
        merge_largest(peak, t);
        for (int l = 0; l < LANES; l++) top[l] = x[l] == peak[0] ? -(top[l] + l) : -INFINITY;
        merge_largest(top, t);
        top[0] = -top[0];
    }
    store(w, t, 0, peak);
    EACH(l, t->is_along ? 1 : t->lanes) w->classes_of[t->position + l] = (int32_t)top[l];
}

INLINE void softmax(const Work *w, const Tile *t) {
    Lanes x, peak, top;
    Sums rest = {{0}, {0}};
    spread(peak, column(w, t, 0), t);
    spread_classes(top, w->classes_of + t->position, t);
    EACH(turn, t->turns) {
        double at = load_turn(x, w->a, t, turn);
        EACH(l, LANES) x[l] -= peak[l];
        exp_of_lanes(x); /* 1 at the top, or NaN if the peak is not finite */
        EACH(l, LANES) add_to(&rest, l, x[l] - (top[l] == at ? 1.0 : 0.0));
        if (w->exponentials) { /* by rows along the classes, else by columns */
            Py_ssize_t to = t->is_along ? t->position * t->classes + turn * LANES : turn * t->positions + t->position;
            memcpy(w->exponentials + to, x, (size_t)filled_lanes(t, turn) * sizeof(double));
        }
    }
    merge_sums(rest.total, t);
    store(w, t, 1, rest.total);
}

INLINE void moments(const Work *w, const Tile *t) {
    Lanes x, peak, weight, total = {0}, first = {0}, second = {0};
    double scale = w->scale;
    spread(peak, column(w, t, 0), t);
    EACH(turn, t->turns) {
        load_turn(x, w->a, t, turn);
        EACH(l, LANES) weight[l] = x[l] == -INFINITY ? x[l] : (x[l] - peak[l]) * scale;
        exp_of_lanes(weight);
        EACH(l, LANES) {
            double gap = x[l] == -INFINITY ? 0.0 : x[l] - peak[l];
            total[l] += weight[l];
            first[l] += weight[l] * gap;
            second[l] += weight[l] * gap * gap;
        }
    }
    merge_sums(total, t);
    merge_sums(first, t);
    merge_sums(second, t);
    EACH(l, t->is_along ? 1 : LANES) {
        first[l] /= total[l];
        second[l] = second[l] / total[l] - first[l] * first[l];
    }
    store(w, t, 1, first);
    store(w, t, 2, second);
}

/* exp(d) - 1 - d for |d| < 0.1, where the subtraction would cancel. */
INLINE double beyond_the_tangent(double d) {
    double tail = 1 / 720. + d * (1 / 5040. + d * (1 / 40320. + d * (1 / 362880. + d * (1 / 3628800.))));
    return d * d * (1 / 2. + d * (1 / 6. + d * (1 / 24. + d * (1 / 120. + d * tail))));
}

/* Rows 3 to 7 bring each side's peak and 1 / (1 + rest), and ln of the ratio of those two. */
INLINE void divergences(const Work *w, const Tile *t) {
    Lanes a, b, p, q, near, peak_a, peak_b, share_a, share_b, offset;
    Lanes kl = {0}, probability_gap = {0}, logit_gap = {0};
    spread(peak_a, column(w, t, 3), t);
    spread(share_a, column(w, t, 4), t);
    spread(peak_b, column(w, t, 5), t);
    spread(share_b, column(w, t, 6), t);
    spread(offset, column(w, t, 7), t);
    EACH(turn, t->turns) {
        load_turn(a, w->a, t, turn);
        load_turn(b, w->b, t, turn);
        EACH(l, LANES) {
            logit_gap[l] = larger(fabs(a[l] - b[l]), logit_gap[l]);
            p[l] = a[l] -= peak_a[l];
            q[l] = b[l] -= peak_b[l];
        }
        exp_of_lanes(p);
        exp_of_lanes(q);
        EACH(l, LANES) near[l] = beyond_the_tangent((b[l] - a[l]) - offset[l]);
        EACH(l, LANES) {
            double d = (b[l] - a[l]) - offset[l], of_a = p[l] * share_a[l], of_b = q[l] * share_b[l];
            p[l] = of_a;
            q[l] = of_b;
            near[l] = fabs(d) < 0.1 ? of_a * near[l] : of_b - of_a - of_a * d;
        }
        EACH(l, LANES) {
            kl[l] += a[l] == -INFINITY ? q[l] : b[l] == -INFINITY ? INFINITY : near[l];
            probability_gap[l] = larger(fabs(p[l] - q[l]), probability_gap[l]);
        }
    }
    merge_sums(kl, t);
    merge_largest(probability_gap, t);
    merge_largest(logit_gap, t);
    store(w, t, 0, kl);
    store(w, t, 1, probability_gap);
    store(w, t, 2, logit_gap);
}

INLINE void each_value(const Work *w, const Tile *t) {
    Lanes x;
    load_turn(x, w->a, t, 0);
    if (w->operation == EXP) {
        exp_of_lanes(x);
    } else if (w->operation == SOFT_CAP) {
        soft_cap_of_lanes(x, w->scale);
    } else {
        log1p_of_lanes(x, LANES);
    }
    store(w, t, 0, x);
}

INLINE void run_tile(const Work *w, const Tile *t) {
    switch (w->operation) {
    case EXP:
    case SOFT_CAP:
    case LOG1P: each_value(w, t); break;
    case LABEL_LOSSES: label_losses(w, t); break;
    case DIVERGENCES: divergences(w, t); break;
    default:
        peaks(w, t);
        if (w->operation == MOMENTS) moments(w, t);
        else if (w->operation != TOP_CLASSES) softmax(w, t);
    }
}

INLINE void run(const Work *w) {
    Py_ssize_t classes = w->classes, positions = w->outer * w->inner;
    if (w->inner == 1 && classes > FEW_CLASSES) {
        EACH(p, positions) {
            Tile t = {1, p * classes, 1, LANES, (classes + LANES - 1) / LANES, LANES, p, positions, classes};
            run_tile(w, &t);
        }
        return;
    }
    /* Neighbouring positions lie along the inner axis or, if there is none, along the outer. */
    Py_ssize_t length = w->inner > 1 ? w->inner : w->outer, lane_step = w->inner > 1 ? 1 : classes;
    for (Py_ssize_t first = 0; first < positions; first += length) {
        for (Py_ssize_t at = 0; at < length; at += LANES) {
            Py_ssize_t lanes = length - at < LANES ? length - at : LANES;
            Tile t = {0, first * classes + at * lane_step, lane_step, w->inner, classes, lanes, first + at, positions, classes};
            run_tile(w, &t);
        }
    }
}

/* One copy of all that for each instruction set, the best last. */
static void run_plain(const Work *w) { run(w); }

#if defined(__GNUC__) && defined(__x86_64__)
__attribute__((target("avx2,fma"))) static void run_avx2(const Work *w) { run(w); }
__attribute__((target("avx512f,avx512dq,avx512vl,fma"))) static void run_avx512(const Work *w) { run(w); }

static void (*const RUNS[])(const Work *) = {run_plain, run_avx2, run_avx512};

static int best_level(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") ? 2 : 1;
}
#else
static void (*const RUNS[])(const Work *) = {run_plain};

static int best_level(void) { return 0; }
#endif

/* run(level, operation, outer, classes, inner, scale, a, b, classes_of, columns, exponentials) */
static PyObject *call(PyObject *module, PyObject *arguments) {
    int level, operation;
    Work w;
    Py_buffer a, b, classes_of, columns, exponentials;
    if (!PyArg_ParseTuple(arguments, "iinnndy*y*y*w*w*", &level, &operation, &w.outer, &w.classes, &w.inner, &w.scale,
                          &a, &b, &classes_of, &columns, &exponentials))
        return NULL;
    static const int ROWS[] = {1, 1, 1, 1, 1, 2, 2, 3, 8};
    Py_ssize_t positions = w.outer * w.inner, values = positions * w.classes;
    Py_ssize_t classes_bytes = operation >= LABEL_LOSSES && operation <= MOMENTS ? sizeof(Py_ssize_t) : 0;
    int fits = level >= 0 && level <= best_level() && operation >= EXP && operation <= DIVERGENCES &&
               (a.len == 4 * values || a.len == 8 * values) &&
               (operation != DIVERGENCES || b.len == 4 * values || b.len == 8 * values) &&
               classes_of.len == classes_bytes * positions && columns.len == 8 * ROWS[operation] * positions &&
               exponentials.len == (operation == EXPONENTIALS ? 8 * values : 0);
    if (fits) {
        w.operation = (enum Operation)operation;
        w.a = (Slab){a.buf, a.len == 8 * values};
        w.b = (Slab){b.buf, b.len == 8 * values};
        w.classes_of = classes_of.buf;
        w.columns = columns.buf;
        w.exponentials = exponentials.len ? exponentials.buf : NULL;
        Py_BEGIN_ALLOW_THREADS
        RUNS[level](&w);
        Py_END_ALLOW_THREADS
    } else {
        PyErr_SetString(PyExc_ValueError, "the kernel's buffers do not fit its shape");
    }
    Py_buffer *every[] = {&a, &b, &classes_of, &columns, &exponentials};
    EACH(index, 5) PyBuffer_Release(every[index]);
    return fits ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef METHODS[] = {{"run", call, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "_kernel", .m_size = -1, .m_methods = METHODS};

PyMODINIT_FUNC PyInit__kernel(void) {
    PyObject *module = PyModule_Create(&MODULE);
    if (module && PyModule_AddIntConstant(module, "BEST_LEVEL", best_level()) < 0) Py_CLEAR(module);
#ifdef Py_GIL_DISABLED /* the module keeps no state */
    if (module) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
