// A model's tables, as its stages call them.

#define TABLE_FUNCTION(name, value)                                                \
    INLINE real name(const Element *element, long step, uint start, real argument) \
    {                                                                              \
        global const scalar *table = element->tables + start;                      \
        Lanes lanes = {argument};                                                  \
        EACH_LANE(lane) {                                                          \
            const scalar x = lanes.at[lane];                                       \
            lanes.at[lane] = value;                                                \
        }                                                                          \
        return lanes.all;                                                          \
    }

TABLE_FUNCTION(table_value, interpolated(table, x))
TABLE_FUNCTION(table_slope, slope_after(table, knots_reached(table, x)))
TABLE_FUNCTION(table_knots, knots_reached(table, x))
