#include "run/checkpoints.h"

#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char STATE[] = "state.h5";
static const char EARLIER_STATE[] = "state.earlier.h5";
static const char ENTRIES[] = "journal";
enum { ENTRY_BYTES = offsetof(Entry, is_forwarded) };

struct Checkpoints {
    Arena *arena;
    Diagnostics *diagnostics;
    ResultFolder *folder;
    double interval;
    uint64_t run;
    const char *journal_name;
    Journal *journal;
    bool has_warned;
    // The rest is the writer's while it runs.
    pthread_t writer;
    bool has_writer;
    atomic_bool is_writing;
    Arena scratch;
    Checkpoint checkpoint;
    int error;
    double written_at;
    bool exists;
    int64_t written;
    // Earlier results' state and another run's checkpoint outlast an unfinished run, under this name.
    const char *displaced;
    bool has_moved_journal;
};

uint64_t run_fingerprint(const Plan *plan)
{
    Arena arena = {0};
    Experiment *plain = experiment_copy(&arena, plan->experiment);
    plain->devices = (NameList){&(Name){"auto"}, 1};
    plain->checkpoint_seconds = 1;
    Text text = text_new(&arena);
    write_experiment(&text, plain);
    FOR_EACH(input, plain->inputs)
        text_printf(&text, "%s %llx\n", input->copy, (unsigned long long)hash_bytes(input->text, input->length));
    FOR_EACH(population, plan->populations)
        FOR_EACH(slot, population->slots[SLOT_STATE])
            text_printf(&text, "%s\n", slot->name ? slot->name : "");
    uint64_t hash = hash_bytes(text.chars, text.length);
    arena_free(&arena);
    return hash;
}

static const char *name_for(Arena *arena, uint64_t run, const char *ending)
{
    return arena_printf(arena, "state.%016llx.%s", (unsigned long long)run, ending);
}

Checkpoints *checkpoints_new(Arena *arena, const Plan *plan, ResultFolder *folder, Diagnostics *diagnostics)
{
    if (plan->experiment->checkpoint_seconds == 0)
        return NULL;
    Checkpoints *checkpoints = NEW(arena, Checkpoints);
    *checkpoints = (Checkpoints){arena,
                                 diagnostics,
                                 folder,
                                 plan->experiment->checkpoint_seconds,
                                 run_fingerprint(plan),
                                 .written_at = seconds_now()};
    checkpoints->journal_name = name_for(arena, checkpoints->run, "journal");
    checkpoints->journal = journal_new(arena, folder_drafts(folder), checkpoints->journal_name);
    return checkpoints;
}

Journal *checkpoints_journal(const Checkpoints *checkpoints)
{
    return checkpoints->journal;
}

static const char *kept_path(const Checkpoints *checkpoints, const char *name)
{
    return path_join(checkpoints->arena, folder_path(checkpoints->folder), name);
}

double checkpoints_journal_bytes(const Checkpoints *checkpoints)
{
    struct stat status;
    return stat(kept_path(checkpoints, checkpoints->journal_name), &status) == 0 ? (double)status.st_size : 0;
}

// The file's first snapshot is of no elements, and lists the journal's entries.
static bool adopt(Checkpoints *checkpoints, SnapshotList snapshots, Checkpoint *checkpoint)
{
    const SavedArray *entries = snapshots.count ? snapshot_find(snapshots.items[0], ENTRIES, 1, ENTRY_BYTES) : NULL;
    if (!entries)
        return false;
    *checkpoint = (Checkpoint){{snapshots.items + 1, snapshots.count - 1}, .steps = snapshots.items[0]->place.step};
    for (int64_t i = 0; i < entries->width; i++)
        PUSH(checkpoints->arena, checkpoint->entries,
             memcpy(NEW(checkpoints->arena, Entry), (const char *)entries->values + i * ENTRY_BYTES, ENTRY_BYTES));
    checkpoints->has_moved_journal =
        entries->width &&
        journal_adopt(checkpoints->journal, kept_path(checkpoints, checkpoints->journal_name), checkpoint->entries);
    return !entries->width || checkpoints->has_moved_journal;
}

static StateKind try_file(Checkpoints *checkpoints, const char *name, uint64_t *run, Checkpoint *checkpoint)
{
    SnapshotList snapshots = {0};
    *run = checkpoints->run;
    StateKind kind = read_checkpoint_file(checkpoints->arena, kept_path(checkpoints, name), run, &snapshots);
    checkpoints->exists = kind == STATE_READ && adopt(checkpoints, snapshots, checkpoint);
    for (size_t i = 0; i < (checkpoints->exists ? 1 : snapshots.count); i++)
        snapshot_free(snapshots.items[i]);
    return kind;
}

bool checkpoints_load(Checkpoints *checkpoints, Checkpoint *checkpoint)
{
    Arena *arena = checkpoints->arena;
    uint64_t run = 0;
    const char *name = STATE;
    StateKind kind = try_file(checkpoints, name, &run, checkpoint);
    checkpoints->displaced = kind == STATE_FINAL            ? EARLIER_STATE
                             : kind == STATE_OF_ANOTHER_RUN ? name_for(arena, run, "h5")
                                                            : NULL;
    const char *aside = name_for(arena, checkpoints->run, "h5");
    if (kind != STATE_READ && kind != STATE_DAMAGED && access(kept_path(checkpoints, aside), F_OK) == 0)
        kind = try_file(checkpoints, name = aside, &run, checkpoint);
    if (!checkpoints->exists && kind > STATE_FINAL)
        report_warning(checkpoints->diagnostics, NOWHERE, "the checkpoint '%s' %s, so this run began at the start",
                       kept_path(checkpoints, name),
                       kind == STATE_DAMAGED          ? "is damaged"
                       : kind == STATE_OF_ANOTHER_RUN ? "is of a run with other settings or files"
                       : kind == STATE_UNREAD         ? "does not fit in the host's memory"
                                                      : arena_printf(arena, "needs '%s', which is damaged or missing",
                                                                     kept_path(checkpoints, checkpoints->journal_name)));
    return checkpoints->exists;
}

static bool write_files(Checkpoints *checkpoints, Snapshot *index)
{
    Checkpoint checkpoint = checkpoints->checkpoint;
    ResultFolder *folder = checkpoints->folder;
    char *entries = snapshot_add_array(index, (SavedArray){ENTRIES, 1, (int64_t)checkpoint.entries.count, ENTRY_BYTES});
    if (!entries || !journal_secure(checkpoints->journal, checkpoint.entries))
        return false;
    FOR_EACH(entry, checkpoint.entries)
        entries = mempcpy(entries, *entry, ENTRY_BYTES);
    checkpoint.pieces.items[0] = index;
    const char *draft = path_join(&checkpoints->scratch, folder_drafts(folder), "checkpoint");
    bool written = write_checkpoint_file(draft, checkpoints->run, checkpoint.pieces);
    if (written && checkpoint.entries.count && !checkpoints->has_moved_journal)
        written = checkpoints->has_moved_journal =
            folder_move(folder, path_join(&checkpoints->scratch, folder_drafts(folder), checkpoints->journal_name),
                        checkpoints->journal_name);
    if (written && checkpoints->displaced)
        written =
            folder_move(folder, path_join(&checkpoints->scratch, folder_path(folder), STATE), checkpoints->displaced);
    checkpoints->displaced = written ? NULL : checkpoints->displaced;
    written = written && folder_move(folder, draft, STATE);
    int error = errno;
    remove(draft);
    errno = error;
    return written;
}

static void *write_checkpoint(void *context)
{
    Checkpoints *checkpoints = context;
    Snapshot *index = snapshot_new((SnapshotPlace){.step = checkpoints->checkpoint.steps});
    checkpoints->error = index && write_files(checkpoints, index) ? 0 : errno ? errno : EIO;
    snapshot_free(index);
    checkpoints->exists |= !checkpoints->error;
    checkpoints->written += !checkpoints->error;
    checkpoints->written_at = seconds_now();
    checkpoints->is_writing = false;
    return NULL;
}

void checkpoints_write(Checkpoints *checkpoints, Checkpoint checkpoint)
{
    checkpoints_wait(checkpoints);
    Checkpoint *own = &checkpoints->checkpoint;
    *own = (Checkpoint){.steps = checkpoint.steps};
    PUSH(&checkpoints->scratch, own->pieces, NULL);
    FOR_EACH(piece, checkpoint.pieces)
        PUSH(&checkpoints->scratch, own->pieces, *piece);
    FOR_EACH(entry, checkpoint.entries)
        PUSH(&checkpoints->scratch, own->entries, *entry);
    const char *names[] = {STATE, checkpoints->journal_name, checkpoints->displaced};
    checkpoints->is_writing = true;
    int error = folder_claim(checkpoints->folder, (StringList){names, 2 + (checkpoints->displaced != NULL)})
                    ? pthread_create(&checkpoints->writer, NULL, write_checkpoint, checkpoints)
                    : errno;
    checkpoints->has_writer = !error;
    if (error) {
        checkpoints->error = error;
        checkpoints->is_writing = false;
        checkpoints->written_at = seconds_now();
    }
}

bool checkpoints_are_due(Checkpoints *checkpoints, double share)
{
    return checkpoints && !checkpoints->is_writing &&
           seconds_now() - checkpoints->written_at >= share * checkpoints->interval;
}

void checkpoints_wait(Checkpoints *checkpoints)
{
    if (!checkpoints)
        return;
    if (checkpoints->has_writer)
        pthread_join(checkpoints->writer, NULL);
    checkpoints->has_writer = false;
    arena_free(&checkpoints->scratch);
    if (checkpoints->error && !checkpoints->has_warned)
        report_warning(checkpoints->diagnostics, NOWHERE,
                       "cannot write the checkpoint '%s': %s; any earlier one is as it was",
                       kept_path(checkpoints, STATE), strerror(checkpoints->error));
    checkpoints->has_warned |= checkpoints->error != 0;
}

void checkpoints_give_up(Checkpoints *checkpoints, const char *reason)
{
    if (!checkpoints || isinf(checkpoints->interval))
        return;
    checkpoints->interval = INFINITY;
    report_warning(checkpoints->diagnostics, NOWHERE, "the run could not be saved in a checkpoint: %s", reason);
}

bool checkpoints_exist(const Checkpoints *checkpoints)
{
    return checkpoints && checkpoints->exists;
}

int64_t checkpoints_written(const Checkpoints *checkpoints)
{
    return checkpoints ? checkpoints->written : 0;
}
