// Moves the cells at a slab's two ends between its buffers and a message, in which each cell has its `sent_slots` and
// then the latest SENT_ROWS of its history.

#define SENT_WORDS (SENT_SLOTS + SENT_ROWS * HISTORY_WORDS)

INLINE size_t state_place(uint slot, uint stride, size_t at)
{
    return slot < PACKED(STATE_SLOTS) ? (size_t)(slot & ~3) * stride + 4 * at + slot % 4 : (size_t)slot * stride + at;
}

// `turn` is the half of `shown` that the next launch reads.
kernel void move_cells(global scalar *message, int inward, global scalar *state, global scalar *history,
                       global scalar *shown, uint stride, int turn, uint first_below, uint cells_below,
                       uint first_above, uint cells, long step)
{
    const uint cell = get_global_id(0);
    if (cell >= cells)
        return;
    const size_t at = cell < cells_below ? first_below + cell : first_above + cell - cells_below;
    global scalar *words = message + (size_t)cell * SENT_WORDS;
    for (int word = 0; word < SENT_WORDS; word++) {
        global scalar *kept = state + state_place(sent_slots[min(word, SENT_SLOTS - 1)], stride, at);
#if HISTORY_WORDS
        const size_t line = (step - SENT_ROWS) * HISTORY_WORDS + word - SENT_SLOTS;
        if (word >= SENT_SLOTS)
            kept = history + line % (HISTORY_ROWS * HISTORY_WORDS) * stride + at;
#endif
        if (inward)
            *kept = words[word];
        else
            words[word] = *kept;
    }
    if (inward && TILED == 0)
        UNROLLED(diffuser, DIFFUSERS)
            shown[(size_t)(turn * DIFFUSERS + diffuser) * stride + at] =
                isnan(words[0]) ? NAN : state[state_place(shown_slots[diffuser], stride, at)];
}
