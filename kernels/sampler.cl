// Packs a batch for its one readback: the count of failed elements, then the samples with their columns in the
// order that the user gave. An element's samples are NaN from its failure on.
kernel void pack_samples(global const scalar *samples, global const uint *recorded, global const uint *stored_at,
                         uint columns, global const long *failures, global const uint *failure_count, long first_step,
                         long every, long last_step, ulong values, global ulong *packed)
{
    const size_t at = get_global_id(0);
    if (at == 0)
        packed[0] = *failure_count;
    if (at >= values)
        return;
    const size_t line = at / columns;
    const uint column = stored_at[at - line * columns];
    const long step = min(first_step + (long)(line / AT_LEAST_ONE(OBSERVED)) * every, last_step);
    const long failure = *failure_count ? failures[recorded[column]] : -1;
    const bool failed = failure >= 0 && failure / FAILURE_STEP <= step;
    ((global scalar *)(packed + 1))[at] = failed ? NAN : samples[line * columns + column];
}
