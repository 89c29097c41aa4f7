// Linear interpolation in a table, which holds its count of knots, their x and then their y.
// The host compiles this file too.

// How many knots lie at or below x. The first guess is right where they are evenly spaced.
INLINE int knots_reached(global const scalar *table, scalar x)
{
    const int count = (int)table[0];
    global const scalar *knots = table + 1;
    if (!(x >= knots[0]) || x >= knots[count - 1])
        return x >= knots[0] ? count : 0;
    int low = (int)fmin((x - knots[0]) / (knots[count - 1] - knots[0]) * (table[0] - 1), table[0] - 2);
    int high = low + 1;
    for (int stride = 1; x < knots[low]; stride *= 2) {
        high = low;
        low = low > stride ? low - stride : 0;
    }
    for (int stride = 1; x >= knots[high]; stride *= 2) {
        low = high;
        high = high + stride < count ? high + stride : count - 1;
    }
    while (high - low > 1) {
        const int middle = low + (high - low) / 2;
        low = x >= knots[middle] ? middle : low;
        high = x >= knots[middle] ? high : middle;
    }
    return high;
}

INLINE scalar slope_after(global const scalar *table, int reached)
{
    const int count = (int)table[0];
    if (reached == 0 || reached == count)
        return 0;
    return (table[count + reached + 1] - table[count + reached]) / (table[reached + 1] - table[reached]);
}

INLINE scalar interpolated(global const scalar *table, scalar x)
{
    const int count = (int)table[0];
    const int reached = knots_reached(table, x);
    if (reached == 0 || reached == count)
        return isnan(x) ? x : table[count + (reached ? count : 1)];
    return table[count + reached] + (x - table[reached]) * slope_after(table, reached);
}
