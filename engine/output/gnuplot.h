// What every gnuplot script shares, and running one.
#pragma once

#include "base/diagnostics.h"

// The user's text as a gnuplot string, in which nothing is substituted or run.
const char *gnuplot_string(Arena *arena, const char *text);
const char *gnuplot_label(Arena *arena, const char *name, const char *unit);
// Starts the script NAME.gp, which draws NAME.png, or on the screen where the variable `show` is set.
void gnuplot_begin(Text *script, const char *name, int height);

typedef enum { DRAWN, DRAW_FAILED, NO_GNUPLOT } DrawResult;

// Draws the scripts to their files, several at once, and to the screen in turn. Gives a result for each.
const DrawResult *gnuplot_draw(Arena *arena, const char *folder, StringList names, bool to_files, bool on_screen);
// What to tell the user when a plot in `folder` was not drawn.
const char *gnuplot_advice(Arena *arena, DrawResult result, const char *folder, const char *name);

// The file that a script draws. One whose name starts with this and a dot is an animated GIF.
#define ANIMATION "animation"
const char *gnuplot_picture(Arena *arena, const char *name);
