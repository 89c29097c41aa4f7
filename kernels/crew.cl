// How a network's cells are dealt to a work-group, as kernels/network.cl tells, and their way to memory and samples.

#define OWN_VECTORS (OWN_PLACES / WIDTH)
#define GROUPS ((OWN_VECTORS + SPAN - 1) / SPAN)
#define PATCH ((SPAN + CREW - 1) / CREW)
#define INBOX_WORDS (RING_ROWS * COUNTED_CHANNELS * PLACES)
#define SPIKED CHECKED_SLOTS
#define LISTED (CREW > 1 ? SPAN * WIDTH * WINDOW : 1)
#define TEAMS (CREW / TEAM)
// Where only spikes are logged, the crew's last HOLDERS take them from its list, and log them once each holds one.
#define LOGS_LATE (CREW > 1 && LOGS_ONLY_SPIKES)
#define HOLDERS (ABREAST && CREW > 32 ? 32 : CREW)

// A work-item steps all its cells before it looks at any, so that their instructions overlap.
#define ABREAST (RESIDENT && WHOLE && WINDOW == 1 && CREW > 1 && WIDTH == 1 && PATCH <= 32)
// A lone work-item loads its few recorded cells again, which spares its loop over all a test.
#define SAMPLES_APART (CREW == 1 && WINDOW == 1 && !RESIDENT && !PARTIAL_WORDS)

#if CREW > 1
#define wait_for_crew() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define wait_for_crew()
#endif
#if RESIDENT
#define EACH_VECTOR(v) UNROLLED(v, PATCH)
#else
#define EACH_VECTOR(v) _Pragma("unroll 1") for (int v = 0; v < PATCH; v++)
#endif

enum { LOG_IS_FULL = 1, HAS_FAILED = 2 };

typedef struct {
    Element element;
    uint place;
    uint column;
    real reactions[REACTIONS]; // of its latest step
} Cell;

// Windows take turns at the two counts and the two reasons to stop.
typedef struct {
    uint counts[2];
    uint stops[2];
    uint sampling_warps;   // as bits
    ushort spikes[LISTED]; // by step and cell
#if SHARES_SUMS
    real strands[STRANDS][INPUTS][SPAN];
#endif
} Shared;

typedef struct {
    int next; // in steps from the launch's first
    uint row;
} Sampling;

typedef struct {
    Run run;
    Net net;
    local Shared *shared;
    uint copy_start;  // in the part
    uint first_place; // of the group
    uint end_place;   // of the rank
    int side;
    uint stops;
    uint log_threshold;
    Recorder recorder;
    global scalar *partials;
    int every;
    int last_sample;
    // A spike that this work-item has yet to log, and how many of its crew hold one.
    long held_step;
    uint held_place;
    uint holders;
    uint turn; // of this work-item, at sending
} Work;

INLINE uint place_of_vector(const Work *work, int v)
{
    return work->first_place + (v * CREW + (uint)get_local_id(0)) * WIDTH;
}

INLINE bool has_vector(const Work *work, int v)
{
    return (SPAN % CREW == 0 || v < PATCH - 1 || v * CREW + get_local_id(0) < SPAN) &&
           (OWN_VECTORS % SPAN == 0 || place_of_vector(work, v) < work->end_place);
}

INLINE uint element_at(const Work *work, uint place)
{
    return work->copy_start + place;
}

// Each population is padded to whole slices.
INLINE truth holds_cells(const Cell *cell)
{
    Words lanes;
    UNROLLED(lane, WIDTH)
        lanes.at[lane] = lane;
    return to_truth(cell->place + lanes.all < (uint)last_places[cell->element.kind]);
}

INLINE void load_place(Element *element, const Work *work, uint place, long step)
{
    load_element_at(element, &work->run, element_at(work, place) / WIDTH, place);
    if (EVERY_KIND_DRAWS || kind_draws[element->kind])
        begin_draws(element, step);
}

INLINE void load_cell(Cell *cell, const Work *work, int v, long step)
{
    cell->place = place_of_vector(work, v);
    load_place(&cell->element, work, cell->place, step);
    if (CREW > 1)
        cell->column = column_of(work->recorder, element_at(work, cell->place));
}

INLINE void store_cell(const Cell *cell, const Work *work)
{
    store_slots(cell->element.state, STATE_SLOTS, (global real *)work->run.before, work->run.stride,
                element_at(work, cell->place) / WIDTH);
}

// A lone work-item comes to the recorded cells in their order, so `column` spares it the search.
INLINE void take_sample(const Work *work, const Cell *cell, long step, uint row, uint *column)
{
    if (OBSERVED + PARTIAL_WORDS == 0)
        return;
    Recorder recorder = work->recorder;
    const uint first = element_at(work, cell->place);
    while (CREW == 1 && *column < recorder.columns && recorder.recorded[*column] < first)
        ++*column;
    recorder.row += (size_t)row * OBSERVED * recorder.columns;
    if (CREW > 1 || (*column < recorder.columns && recorder.recorded[*column] < first + WIDTH))
        record_cells(recorder, CREW > 1 ? cell->column : *column, first, &cell->element, step, ALL_LANES, ALL_LANES);
#if PARTIAL_WORDS
    const size_t blocks = work->run.stride * WIDTH / BLOCK;
    store_partial(work->partials + (size_t)row * PARTIAL_WORDS * blocks + first / BLOCK, blocks, first / WIDTH,
                  &cell->element, step, holds_cells(cell));
#endif
}

// After the step, from the first `column` of the work-item's cells.
INLINE void sample_apart(const Work *work, long step, uint row, uint column)
{
    const uint first = element_at(work, work->first_place);
    const uint end = element_at(work, min(work->first_place + SPAN * WIDTH, work->end_place));
    while (OBSERVED && column < work->recorder.columns && work->recorder.recorded[column] < end) {
        Cell cell;
        load_cell(&cell, work, (work->recorder.recorded[column] - first) / WIDTH, step);
        take_sample(work, &cell, step, row, &column);
        while (column < work->recorder.columns &&
               work->recorder.recorded[column] < element_at(work, cell.place) + WIDTH)
            column++;
    }
}

INLINE void pass_sample(const Work *work, Sampling *sampling)
{
    *sampling =
        (Sampling){sampling->next < work->last_sample ? min(sampling->next + work->every, work->last_sample) : INT_MAX,
                   sampling->row + 1};
}

#define EACH_RESIDENT(v)              \
    UNROLLED(v, RESIDENT ? PATCH : 0) \
        if (has_vector(work, v))
