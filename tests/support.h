// What the C tests share: runs from text, with their samples kept in memory.
#pragma once

#include "run/course.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

// Lives until the program ends.
extern Arena arena;

typedef struct {
    StringList names;
    int64_t rows;
    LIST(double) cells;
} Table;

typedef struct {
    const Plan *plan; // NULL after a mistake
    const char *messages;
    Report report;
    int64_t rows;
    size_t width; // recorded elements
    double *times;
    double *samples; // by row, variable and element
    int64_t failures;
    Failure *failed; // for each element of the last part
    Table traces;
    Table events;
    Table measures;
    Table spectrum;
    Table weights;
    Table states;
    Table synapses;
    LIST(double) frames; // by copy, time, variable and cell
    bool turned_stiff;
} Outcome;

#define TEXT(...) arena_printf(&arena, __VA_ARGS__)
#define WORDS(...) \
    ((StringList){.items = (const char *[]){__VA_ARGS__}, .count = COUNT_OF(((const char *[]){__VA_ARGS__}))})

Outcome plan_with(const char *settings, StringList overrides);
Outcome plan_text(const char *settings);
// These two fail the test on a mistake.
const Plan *good_plan(const char *settings);
Outcome run_tuned(const char *settings, Tuning tuning);
// How a run is broken up. The tunings take turns: one for each stretch between two saves.
typedef struct {
    int saves; // stops after which it is saved, cut in two where it can be, and taken up by a new driver
    int ranks; // threads that divide each copy
    const Tuning *tunings;
    size_t tuning_count;
} Breaking;

Outcome run_broken(const char *settings, Breaking breaking);
// In every table.
void check_same_outcome(const Outcome *a, const Outcome *b);
Outcome run_text(const char *settings);

// A run file around a model, for one Euler step of 1 unless `more` says otherwise.
const char *one_step(const char *equations, const char *more);
double sample(const Outcome *outcome, int64_t row, size_t variable, size_t element);
double last_sample(const Outcome *outcome, size_t variable, size_t element);

double cell(const Table *table, int64_t row, const char *name);

void check_same_table(const Table *a, const Table *b);
void check_near(double got, double wanted, double tolerance, const char *what);
void check_contains(const char *text, const char *part);
// The settings are refused with a message that holds `part`.
void check_refused(const char *settings, const char *part);

// Seeded, in [0, 1).
double random_share(void);
int random_below(int bound);

bool runs_on(const char *platform);
// A vector's width to try. NVIDIA's own functions take only scalars.
int wide(void);
