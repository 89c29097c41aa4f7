#include "output/gnuplot.h"

#include "base/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 4 };

const char *gnuplot_string(Arena *arena, const char *text)
{
    // Single quotes turn off backticks, macros and escapes. Only the quote itself and a line's end can leave them.
    Text out = text_new(arena);
    text_add(&out, "'");
    for (; *text; text++) {
        if (*text == '\'')
            text_add(&out, "’");
        else
            text_add_bytes(&out, iscntrl((unsigned char)*text) ? " " : text, 1);
    }
    text_add(&out, "'");
    return out.chars;
}

const char *gnuplot_label(Arena *arena, const char *name, const char *unit)
{
    return gnuplot_string(arena, unit && *unit ? arena_printf(arena, "%s (%s)", name, unit) : name);
}

static bool is_animation(const char *name)
{
    return starts_with(name, ANIMATION ".");
}

const char *gnuplot_picture(Arena *arena, const char *name)
{
    return arena_printf(arena, "%s.%s", name, is_animation(name) ? "gif" : "png");
}

void gnuplot_begin(Text *script, const char *name, int height)
{
    // The colours are Okabe and Ito's, which colour-blind readers can tell apart, with grey for their yellow.
    static const char *const colours[] = {"0072B2", "D55E00", "009E73", "CC79A7",
                                          "E69F00", "56B4E9", "000000", "999999"};
    const char *picture = gnuplot_picture(script->arena, name);
    const char *terminal =
        is_animation(name)
            ? "gif animate delay 10 size 800,600 font 'sans,14'"
            : arena_printf(script->arena, "pngcairo size 1600,%d font 'sans,20' linewidth 1.5 rounded", height);
    text_printf(script,
                "# Draws %s. Edit it, then run 'simrun plot .' or 'gnuplot %s.gp' in this folder.\n"
                "set encoding utf8\n"
                "if (!exists('show')) {\n"
                "    set terminal %s noenhanced\n"
                "    set output '%s'\n"
                "    set border 3 linecolor rgb '#444444'\n"
                "    set grid linetype 1 linecolor rgb '#E8E8E8'\n"
                "} else {\n"
                "    if (show eq 'text' || !strstrt(GPVAL_TERMINALS, ' qt ')) { set terminal dumb size 100,%d }\n"
                "    set termoption noenhanced\n"
                "}\n"
                "set tics nomirror out scale 0.5\n"
                "set format '%%g'\n",
                picture, name, terminal, picture, height / 25);
    for (size_t i = 0; i < COUNT_OF(colours); i++)
        text_printf(script, "set linetype %zu linecolor rgb '#%s' linewidth 1.6\n", i + 1, colours[i]);
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

// 0 if there is no gnuplot.
static pid_t start_gnuplot(Arena *arena, const char *folder, const char *name, bool on_screen)
{
    char *script = arena_printf(arena, "%s.gp", name);
    char *show = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? "show='window'" : "show='text'";
    char *const to_file[] = {"gnuplot", "--default-settings", script, NULL};
    char *const to_screen[] = {"gnuplot", "--default-settings", "--persist", "-e", show, script, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    int error = posix_spawnp(&child, "gnuplot", &actions, NULL, on_screen ? to_screen : to_file, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error ? 0 : child;
}

static DrawResult wait_for_gnuplot(pid_t child)
{
    if (!child)
        return NO_GNUPLOT;
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0 ? DRAWN : DRAW_FAILED;
}

const DrawResult *gnuplot_draw(Arena *arena, const char *folder, StringList names, bool to_files, bool on_screen)
{
    DrawResult *results = NEW_ARRAY(arena, DrawResult, names.count);
    pid_t *children = NEW_ARRAY(arena, pid_t, names.count);
    for (size_t i = 0, started = 0; i < names.count; i++) {
        for (; to_files && started < names.count && started < i + MOST_AT_ONCE; started++)
            children[started] = start_gnuplot(arena, folder, names.items[started], false);
        results[i] = to_files ? wait_for_gnuplot(children[i]) : DRAWN;
        if (results[i] == DRAW_FAILED)
            unlink(path_join(arena, folder, gnuplot_picture(arena, names.items[i])));
        if (results[i] == DRAWN && on_screen)
            results[i] = wait_for_gnuplot(start_gnuplot(arena, folder, names.items[i], true));
    }
    return results;
}

const char *gnuplot_advice(Arena *arena, DrawResult result, const char *folder, const char *name)
{
    if (result == NO_GNUPLOT)
        return arena_printf(arena,
                            "there is no plot without gnuplot; install it (sudo apt install gnuplot-nox), "
                            "then run: simrun plot %s",
                            folder);
    return arena_printf(arena, "gnuplot could not draw %s; 'gnuplot %s.gp' in %s shows why",
                        gnuplot_picture(arena, name), name, folder);
}
