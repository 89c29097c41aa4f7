#include "base/embedded.h"

#include <stddef.h>
#include <strings.h>

const char *embedded_text(const EmbeddedFile *files, const char *name)
{
    for (; files->name; files++)
        if (strcasecmp(files->name, name) == 0)
            return files->text;
    return NULL;
}
