// Fits a model's parameters by differential evolution (Storn and Price 1997, J Glob Optim 11, 341-359). It makes the
// run file's measure `error` least, with each candidate of a generation as one copy of the run:
//
//     fit examples/fit.cfg gNa=20:300 gK=5:100 gL=0:2
#include <simrun.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CANDIDATES = 128, GENERATIONS = 40, MOST_UNKNOWNS = 16 };
static const double SCALE = 0.6;
static const double CROSSOVER = 0.9;

typedef struct {
    const char *name;
    double low;
    double high;
    double kept[CANDIDATES];
    double tried[CANDIDATES];
} Unknown;

typedef struct {
    Simrun *simrun;
    Unknown unknowns[MOST_UNKNOWNS];
    size_t count;
    double errors[CANDIDATES]; // of those that are kept
    size_t best;
    unsigned short draws[3];
} Fit;

// name=low:high
static bool read_unknown(char *argument, Unknown *unknown)
{
    char *end = strchr(argument, '=');
    if (!end)
        return false;
    *end = '\0';
    unknown->name = argument;
    unknown->low = strtod(end + 1, &end);
    unknown->high = *end == ':' ? strtod(end + 1, &end) : NAN;
    return !*end && unknown->low < unknown->high;
}

static SimrunParameter as_tried(const Unknown *unknown)
{
    return (SimrunParameter){unknown->name, unknown->tried, CANDIDATES};
}

static bool load(Fit *fit, const char *path)
{
    SimrunParameter parameters[MOST_UNKNOWNS];
    for (size_t k = 0; k < fit->count; k++) {
        Unknown *unknown = &fit->unknowns[k];
        for (size_t i = 0; i < CANDIDATES; i++)
            unknown->kept[i] = unknown->tried[i] = unknown->low + erand48(fit->draws) * (unknown->high - unknown->low);
        parameters[k] = as_tried(unknown);
    }
    for (size_t i = 0; i < CANDIDATES; i++)
        fit->errors[i] = INFINITY;
    return simrun_load(fit->simrun, (SimrunInput){.path = path}, parameters, fit->count) == SIMRUN_OK;
}

// A candidate that blows up fails the run, but the others finish. Its error is NaN, so it is never kept.
static bool judge(Fit *fit, bool shows_summary)
{
    SimrunColumn error;
    if (simrun_advance(fit->simrun, INFINITY) != SIMRUN_OK && !simrun_finished(fit->simrun))
        return false;
    if (shows_summary)
        fputs(simrun_output(fit->simrun), stdout);
    if (simrun_read(fit->simrun, "measures", "error", &error) != SIMRUN_OK)
        return false;
    size_t each = error.rows / CANDIDATES; // elements and trials
    for (size_t i = 0; i < CANDIDATES; i++) {
        double mean = 0;
        for (size_t element = i * each; element < (i + 1) * each; element++)
            mean += error.values[element] / (double)each;
        if (!(mean < fit->errors[i]))
            continue;
        fit->errors[i] = mean;
        fit->best = mean < fit->errors[fit->best] ? i : fit->best;
        for (size_t k = 0; k < fit->count; k++)
            fit->unknowns[k].kept[i] = fit->unknowns[k].tried[i];
    }
    return true;
}

// Each candidate moves towards the best, and by the difference between two others.
static bool breed(Fit *fit)
{
    for (size_t i = 0; i < CANDIDATES; i++) {
        size_t one = (size_t)(erand48(fit->draws) * CANDIDATES);
        size_t other = (size_t)(erand48(fit->draws) * CANDIDATES);
        for (size_t k = 0; k < fit->count; k++) {
            Unknown *unknown = &fit->unknowns[k];
            const double *kept = unknown->kept;
            double moved = kept[i] + SCALE * (kept[fit->best] - kept[i] + kept[one] - kept[other]);
            bool crosses = erand48(fit->draws) < CROSSOVER;
            unknown->tried[i] = crosses ? fmin(fmax(moved, unknown->low), unknown->high) : kept[i];
        }
    }
    bool ready = simrun_rewind(fit->simrun) == SIMRUN_OK;
    for (size_t k = 0; k < fit->count; k++)
        ready = ready && simrun_set(fit->simrun, as_tried(&fit->unknowns[k])) == SIMRUN_OK;
    return ready;
}

static double seconds_now(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool evolve(Fit *fit)
{
    double start = seconds_now();
    for (int generation = 1; generation <= GENERATIONS; generation++) {
        if ((generation > 1 && !breed(fit)) || !judge(fit, generation == GENERATIONS))
            return false;
        printf("generation %2d: error = %-10.6g", generation, fit->errors[fit->best]);
        for (size_t k = 0; k < fit->count; k++)
            printf("  %s = %-9.6g", fit->unknowns[k].name, fit->unknowns[k].kept[fit->best]);
        putchar('\n');
    }
    printf("a generation took %.2f ms in all\n", 1e3 * (seconds_now() - start) / GENERATIONS);
    return true;
}

int main(int count, char **arguments)
{
    Fit fit = {.draws = {1}};
    bool understood = count > 2 && count <= 2 + MOST_UNKNOWNS;
    for (int i = 2; understood && i < count; i++)
        understood = read_unknown(arguments[i], &fit.unknowns[fit.count++]);
    if (!understood) {
        fputs("usage: fit RUN.cfg name=low:high ...\n", stderr);
        return SIMRUN_BAD_INPUT;
    }
    fit.simrun = simrun_new();
    if (!fit.simrun)
        return SIMRUN_FAILED;
    bool fitted = load(&fit, arguments[1]) && evolve(&fit);
    fputs(fitted ? "" : simrun_messages(fit.simrun), stderr);
    simrun_free(fit.simrun);
    return fitted ? SIMRUN_OK : SIMRUN_FAILED;
}
