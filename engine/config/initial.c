// The `initial` setting, which puts an earlier run's final values in place of the models' initial ones.
#include "config/initial.h"

#include "base/files.h"
#include "config/reader.h"
#include "model/build.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Reader *reader;
    const SavedState *state;
    Span where;
    size_t matches;
} Start;

static SavedTable outline_population(const Population *population)
{
    SavedTable table = {TABLE_STATE, population->name, population->count};
    if (population->grid.axes)
        memcpy(table.size, population->grid.size, sizeof table.size);
    return table;
}

static SavedTable outline_projection(Arena *arena, const Experiment *experiment, const Projection *projection)
{
    SavedTable table = {TABLE_SYNAPSES, projection->synapse.name};
    for (End end = PRE; end < ENDS; end++) {
        Text names = text_new(arena);
        FOR_EACH(member, projection->ends[end].populations)
            text_printf(&names, "%s%s", names.length ? "," : "", experiment->populations.items[*member].name);
        table.ends[end] = (SavedEnd){names.chars, projection->ends[end].count};
    }
    return table;
}

const SavedState *outline_state(Arena *arena, const Experiment *experiment)
{
    SavedState *state = NEW(arena, SavedState);
    *state = (SavedState){experiment->duration, experiment->populations.items[0].model.time_unit,
                          experiment->copies / experiment->trials, experiment->trials};
    for (size_t i = first_modelled(experiment); i < experiment->populations.count; i++)
        PUSH(arena, state->tables, outline_population(&experiment->populations.items[i]));
    FOR_EACH(projection, experiment->projections)
        PUSH(arena, state->tables, outline_projection(arena, experiment, projection));
    return state;
}

// Which saved copy serves each of the run's, counted in `each` rows.
static bool match_copies(const Start *start, int64_t each, RowChoice *rows)
{
    const Experiment *experiment = start->reader->experiment;
    const SavedState *state = start->state;
    int64_t points = experiment->copies / experiment->trials;
    if ((state->points == 1 || state->points == points) && (state->trials == 1 || state->trials == experiment->trials))
        *rows = (RowChoice){state->points > 1 ? state->trials * each : 0, state->trials > 1 ? each : 0};
    else if (state->points * state->trials == experiment->copies && (points == 1 || state->points == 1))
        *rows = (RowChoice){experiment->trials * each, each};
    else
        return report_error(start->reader->diagnostics, start->where,
                            "the earlier run has %lld sweep point%s of %lld trial%s, and this has %lld of %lld; only "
                            "one, or as many, can start them",
                            (long long)state->points, plural((double)state->points), (long long)state->trials,
                            plural((double)state->trials), (long long)points, (long long)experiment->trials);
    return true;
}

static const char *size_text(Arena *arena, const SavedTable *table)
{
    return table->size[0] ? arena_printf(arena, "a grid of %lld by %lld by %lld", (long long)table->size[0],
                                         (long long)table->size[1], (long long)table->size[2])
                          : arena_printf(arena, "%lld elements", (long long)table->count);
}

static bool match_elements(const Start *start, const SavedTable *table, const Population *population, RowChoice *rows)
{
    Arena *arena = start->reader->arena;
    const Experiment *experiment = start->reader->experiment;
    SavedTable own = outline_population(population);
    // A sweep of lone cells and a count of them are the same list.
    if (table->count == experiment->copies && table->rows == own.count * table->count &&
        (table->count == 1 || own.count == 1)) {
        *rows = (RowChoice){experiment->trials, 1, 1};
        return true;
    }
    if (table->count > 1 && (table->count != own.count ||
                             (table->size[0] && own.size[0] && memcmp(table->size, own.size, sizeof own.size) != 0)))
        return report_error(start->reader->diagnostics, start->where,
                            "the earlier run has %s, and %s has %s; only one element, or the same size, can start it",
                            size_text(arena, table),
                            population->name ? arena_printf(arena, "'%s'", population->name) : "this",
                            own.count > 1 ? size_text(arena, &own) : "one");
    if (!match_copies(start, table->count, rows))
        return false;
    rows->per_index = table->count > 1;
    return true;
}

// Under its own name, or in an imported model under a short one.
static Declaration *state_for(const Population *population, const SavedColumn *column)
{
    Declaration *found = model_find(&population->model, column->name);
    return found && found->kind == DECLARE_STATE ? found : NULL;
}

static bool shares_states(const Population *population, const SavedTable *table)
{
    FOR_EACH(column, table->columns)
        if (table->kind == TABLE_STATE && state_for(population, column))
            return true;
    return false;
}

// Between two networks populations go by name. Otherwise there must be just one that could be meant.
static bool find_table(const Start *start, const Population *population, const SavedTable **found)
{
    FOR_EACH(table, start->state->tables) {
        if (!shares_states(population, table) ||
            (table->subject && population->name && !same_text(table->subject, population->name)))
            continue;
        if (*found)
            return report_error(start->reader->diagnostics, start->where,
                                "the earlier run is a network, and both '%s' and '%s' could start this one; make this "
                                "a population with one of those names",
                                (*found)->subject, table->subject);
        *found = table;
    }
    return true;
}

static const Expr *listed_leaf(const Start *start, size_t index)
{
    Expr *leaf = expr_new(start->reader->arena, EXPR_LEAF, start->where);
    leaf->op = OP_LISTED;
    leaf->index = index;
    return leaf;
}

// The first row that is not finite in this run's precision, or the count of rows.
static int64_t first_gap(const Start *start, const SavedTable *table, const double *values)
{
    int64_t row = 0;
    while (row < table->rows && is_finite_in(start->reader->experiment->precision, values[row]))
        row++;
    return row;
}

static void restore_state(const Start *start, Population *population, const SavedTable *table,
                          const SavedColumn *column, RowChoice rows)
{
    Arena *arena = start->reader->arena;
    Declaration *state = state_for(population, column);
    if (column->unit && state->unit && !same_text(column->unit, state->unit))
        report_warning(start->reader->diagnostics, start->where,
                       "'%s' was in %s and is now in %s, but its values are taken as they stand", state->name,
                       column->unit, state->unit);
    // As a number it is known to be the same everywhere, as a model's own value is.
    bool is_plain = table->rows == 1 && (column->values[0] == 0 || isnormal((float)column->values[0]));
    state->value =
        is_plain ? expr_number(arena, start->where, column->values[0]) : listed_leaf(start, population->listed.count);
    bool has_gaps = first_gap(start, table, column->values) < table->rows;
    if (!is_plain)
        PUSH(arena, population->listed,
             (ListedValues){.values = column->values, .rows = rows, .with_gaps = has_gaps ? state->name : NULL});
}

static bool is_set(const Population *population, const Declaration *state)
{
    FOR_EACH(value, population->set)
        if (model_find(&population->model, value->target.name) == state)
            return true;
    return false;
}

static void warn_of_others(const Start *start, const Population *population, const Map *restored)
{
    enum { MOST_NAMED = 8 };
    Arena *arena = start->reader->arena;
    Text names = text_new(arena);
    size_t count = 0;
    FOR_EACH(next, population->model.declarations)
        if ((*next)->kind == DECLARE_STATE && count <= MOST_NAMED && !map_get(restored, *next) &&
            !is_set(population, *next))
            text_printf(&names, "%s%s", names.length ? ", " : "",
                        ++count > MOST_NAMED ? "others" : full_name(arena, population, (*next)->name));
    if (count)
        report_warning(start->reader->diagnostics, start->where,
                       "the earlier run has no %s, so the model's initial value%s used", names.chars,
                       count > 1 ? "s are" : " is");
}

static bool restore_population(Start *start, Population *population)
{
    const SavedTable *table = NULL;
    RowChoice rows = {0};
    Map restored = {0};
    if (!find_table(start, population, &table) || (table && !match_elements(start, table, population, &rows)))
        return false;
    for (size_t i = 0; table && i < table->columns.count; i++) {
        const SavedColumn *column = &table->columns.items[i];
        const Declaration *state = state_for(population, column);
        if (!state || (map_get(&restored, state) && !same_text(state->name, column->name)))
            continue;
        restore_state(start, population, table, column, rows);
        map_put(start->reader->arena, &restored, state, state);
        start->matches++;
    }
    warn_of_others(start, population, &restored);
    return true;
}

static const double *saved_values(const SavedTable *table, const char *name)
{
    FOR_EACH(column, table->columns)
        if (same_text(column->name, name))
            return column->values;
    return NULL;
}

static bool check_ends(const Start *start, const SavedTable *table, const Projection *projection)
{
    SavedTable own = outline_projection(start->reader->arena, start->reader->experiment, projection);
    for (End end = PRE; end < ENDS; end++) {
        SavedEnd was = table->ends[end];
        SavedEnd is = own.ends[end];
        // One population may stand in for another of its size, but the order of several decides the cells' numbers.
        bool are_several = strchr(was.populations, ',') && strchr(is.populations, ',');
        if (was.count != is.count || (are_several && !same_text(was.populations, is.populations)))
            return report_error(start->reader->diagnostics, start->where,
                                "'%s' went %s the %lld cells of %s in the earlier run, and now goes %s the %lld of %s; "
                                "give it another name to wire it afresh",
                                table->subject, end == PRE ? "from" : "to", (long long)was.count, was.populations,
                                end == PRE ? "from" : "to", (long long)is.count, is.populations);
    }
    return true;
}

static void *room_for(const Start *start, int64_t count, size_t size)
{
    void *room = arena_try_alloc(start->reader->arena, (size_t)count, size);
    if (!room)
        report_failure(start->reader->diagnostics, start->where, "the host has no memory for the earlier synapses");
    return room;
}

// The saved cells are numbered through all copies, and come by source.
static bool take_pairs(const Start *start, const SavedTable *table, Edges *edges)
{
    int64_t copies = start->state->points * start->state->trials;
    const double *cells[ENDS] = {saved_values(table, "pre"), saved_values(table, "post")};
    int64_t *starts = room_for(start, copies + 1, sizeof *starts);
    for (End end = PRE; end < ENDS; end++)
        if (!starts || !(edges->cells[end] = room_for(start, table->rows, sizeof(uint32_t))))
            return false;
    bool sound = cells[PRE] && cells[POST] && table->rows <= UINT32_MAX;
    for (int64_t row = 0; sound && row < table->rows; row++) {
        double copy = floor(cells[PRE][row] / (double)table->ends[PRE].count);
        sound = copy >= 0 && copy < (double)copies && (!row || cells[PRE][row] >= cells[PRE][row - 1]);
        for (End end = PRE; sound && end < ENDS; end++) {
            double cell = cells[end][row] - copy * (double)table->ends[end].count;
            sound = cell >= 0 && cell < (double)table->ends[end].count;
            edges->cells[end][row] = sound ? (uint32_t)cell : 0;
        }
        if (sound)
            starts[(int64_t)copy + 1]++;
    }
    for (int64_t copy = 0; copy < copies; copy++)
        starts[copy + 1] += starts[copy];
    edges->count = table->rows;
    edges->saved_starts = starts;
    return sound ||
           report_error(start->reader->diagnostics, start->where,
                        "the earlier synapses of '%s' are not pairs of its cells in order of source", table->subject);
}

// Each saved synapse's place among the listed ones, which are by source too. A pair that is listed several times is
// taken in turn: `first`, by target, and `next` chain the places of one source, counted from 1.
static uint32_t *find_listed(const Start *start, const Projection *projection, const Edges *saved)
{
    const Edges *listed = &projection->edges;
    uint32_t *places = room_for(start, saved->count, sizeof *places);
    uint32_t *next = places ? room_for(start, listed->count, sizeof *next) : NULL;
    uint32_t *first = next ? room_for(start, projection->ends[POST].count, sizeof *first) : NULL;
    for (int64_t row = 0, copy = -1, from = 0, to = 0; first && row < saved->count; row++) {
        uint32_t source = saved->cells[PRE][row];
        bool begins_copy = row == saved->saved_starts[copy + 1];
        if (begins_copy || source != saved->cells[PRE][row - 1]) {
            while (row == saved->saved_starts[copy + 1])
                copy++;
            for (; from < to; from++)
                first[listed->cells[POST][from]] = 0;
            for (from = begins_copy ? 0 : to; from < listed->count && listed->cells[PRE][from] < source;)
                from++;
            for (to = from; to < listed->count && listed->cells[PRE][to] == source;)
                to++;
            for (int64_t edge = to - 1; edge >= from; edge--) {
                next[edge] = first[listed->cells[POST][edge]];
                first[listed->cells[POST][edge]] = (uint32_t)edge + 1;
            }
        }
        uint32_t *place = &first[saved->cells[POST][row]];
        if (!*place) {
            report_error(start->reader->diagnostics, projection->rule_at,
                         "the earlier run has a synapse from cell %u to cell %u, which this does not list", source,
                         saved->cells[POST][row]);
            return NULL;
        }
        places[row] = *place - 1;
        *place = next[places[row]];
    }
    return first ? places : NULL;
}

// The other columns of a projection's file, such as its delays, go with their pairs.
static bool keep_listed_columns(const Start *start, const SavedTable *table, const Projection *projection, Edges *saved)
{
    const uint32_t *places = NULL;
    FOR_EACH(column, projection->edges.columns) {
        if (model_find(&projection->synapse.model, column->name) && saved_values(table, saved_name(column->name)))
            continue;
        places = places ? places : find_listed(start, projection, saved);
        double *values = places ? room_for(start, saved->count, sizeof *values) : NULL;
        if (!values)
            return false;
        for (int64_t row = 0; row < saved->count; row++)
            values[row] = column->values[places[row]];
        PUSH(start->reader->arena, saved->columns, (EdgeColumn){column->name, values});
    }
    return true;
}

// What was a state may now be a parameter, in a projection that no longer learns.
static bool restore_synapses(Start *start, const SavedTable *table, Projection *projection)
{
    Edges saved = {0};
    if (!check_ends(start, table, projection) || !match_copies(start, 1, &saved.saved_copy) ||
        !take_pairs(start, table, &saved) || !keep_listed_columns(start, table, projection, &saved))
        return false;
    FOR_EACH(next, projection->synapse.model.declarations) {
        Declaration *declaration = *next;
        const double *values = saved_values(table, saved_name(declaration->name));
        if (!values || (declaration->kind != DECLARE_STATE && declaration->kind != DECLARE_PARAMETER))
            continue;
        int64_t row = first_gap(start, table, values);
        if (row < table->rows)
            return report_error(start->reader->diagnostics, start->where,
                                "in the earlier run, '%s' of synapse %lld of '%s' is %g, which cannot start a run",
                                declaration->name, (long long)row, table->subject, values[row]);
        declaration->value = listed_leaf(start, saved.columns.count);
        PUSH(start->reader->arena, saved.columns, (EdgeColumn){declaration->name, values, .is_saved = true});
        if (same_text(declaration->name, "weight"))
            projection->weight = NULL;
    }
    projection->rule = WIRE_LISTED;
    projection->probability = projection->condition = NULL;
    projection->edges = saved;
    start->matches++;
    return true;
}

static bool restore_projection(Start *start, const SavedTable *table)
{
    const Experiment *experiment = start->reader->experiment;
    FOR_EACH(projection, experiment->projections)
        if (same_text(projection->synapse.name, table->subject))
            return restore_synapses(start, table, projection);
    if (is_network(experiment))
        report_warning(start->reader->diagnostics, start->where,
                       "no projection is named '%s', so what the earlier run's learnt is not used", table->subject);
    return true;
}

// While a folder's run is unfinished, its state.h5 is a checkpoint and the final state from before lies beside it.
static const char *find_file(Reader *reader, const Setting *setting, const char *name)
{
    Arena *arena = reader->arena;
    const char *path = setting->overrides ? name : path_beside(arena, reader->path, name);
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    const char *file = is_folder ? path_join(arena, path, "state.h5") : path;
    const char *earlier = path_beside(arena, file, "state.earlier.h5");
    if (same_text(path_name(file), "state.h5") && access(earlier, F_OK) == 0) {
        report_warning(reader->diagnostics, setting->where,
                       "the latest run there is unfinished, so this starts from '%s'", earlier);
        file = earlier;
    }
    if (access(file, R_OK) == 0)
        return file;
    if (is_folder && errno == ENOENT)
        report_error(reader->diagnostics, setting->where,
                     "'%s' holds no state.h5; a run leaves one when it finishes, unless 'checkpoint' is false", path);
    else
        report_error(reader->diagnostics, setting->where, "cannot read '%s': %s", file, strerror(errno));
    return NULL;
}

bool read_initial(Reader *reader, const Setting *setting)
{
    if (is_off(setting))
        return true;
    Experiment *experiment = reader->experiment;
    const char *name = read_text(reader, setting);
    if (name && !*name)
        return report_error(reader->diagnostics, setting->where, "'initial' is empty; name an earlier run's results");
    const char *path = name ? find_file(reader, setting, name) : NULL;
    Start start = {reader, path ? state_file_read(reader->arena, path, setting->where, reader->diagnostics) : NULL,
                   setting->where};
    if (!start.state)
        return false;
    experiment->initial = (Name){copy_name(reader, "state.h5"), setting->where};
    PUSH(reader->arena, experiment->inputs,
         (InputFile){path, experiment->initial.name, start.state->bytes, start.state->length});
    // A population of spike times keeps only its place in them, and time starts again.
    for (size_t i = first_modelled(experiment); i < experiment->populations.count; i++)
        if (!experiment->populations.items[i].spikes_copy &&
            !restore_population(&start, &experiment->populations.items[i]))
            return false;
    FOR_EACH(table, start.state->tables)
        if (table->kind == TABLE_SYNAPSES && !restore_projection(&start, table))
            return false;
    return start.matches ||
           report_error(reader->diagnostics, setting->where,
                        "nothing in '%s' matches this run; states, populations and projections go by name", path);
}

void write_initial(Text *out, const Experiment *experiment)
{
    if (experiment->initial.name)
        write_string(out, experiment->initial.name);
}
