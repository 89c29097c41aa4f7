// Moves the cells at a slab's two ends between its buffers and a message, in which each cell has its states and then
// the latest `rows` of its history.

// `shown` is the half that the next launch reads, or 0 in tiles.
kernel void move_cells(global scalar *message, int inward, global scalar *state, global scalar *history,
                       global scalar *shown, uint stride, int turn, uint first_below, uint cells_below,
                       uint first_above, uint cells, long first_row, int rows)
{
    const uint cell = get_global_id(0);
    if (cell >= cells)
        return;
    const size_t at = cell < cells_below ? first_below + cell : first_above + cell - cells_below;
    global scalar *words = message + (size_t)cell * (STATE_SLOTS + rows * HISTORY_WORDS);
#if !TILED
    if (inward)
        UNROLLED(diffuser, DIFFUSERS)
            shown[(size_t)(turn * DIFFUSERS + diffuser) * stride + at] =
                isnan(words[0]) ? NAN : words[shown_slots[diffuser]];
#endif
    for (int word = 0; word < STATE_SLOTS + rows * HISTORY_WORDS; word++) {
        global scalar *kept = word < PACKED(STATE_SLOTS) ? state + (size_t)(word & ~3) * stride + 4 * at + word % 4
                                                         : state + (size_t)word * stride + at;
#if HISTORY_WORDS
        if (word >= STATE_SLOTS)
            kept = history +
                   (first_row * HISTORY_WORDS + word - STATE_SLOTS) % (HISTORY_ROWS * HISTORY_WORDS) * stride + at;
#endif
        if (inward)
            *kept = words[word];
        else
            words[word] = *kept;
    }
}
