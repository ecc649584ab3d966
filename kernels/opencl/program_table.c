#include "kernels/opencl/program_table.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRIES = 16, MOST_AT_ONCE = 4 };

typedef struct {
    Text source;
    cl_program program;
    bool is_pending;
    int64_t last_use;
} Entry;

struct ProgramTable {
    pthread_mutex_t lock;
    pthread_cond_t made;
    Entry entry[ENTRIES];
    int pending;
    int64_t uses;
};

ProgramTable *program_table_open(Error *error)
{
    ProgramTable *table = allocate(sizeof *table, error);
    if (table) {
        pthread_mutex_init(&table->lock, NULL);
        pthread_cond_init(&table->made, NULL);
    }
    return table;
}

static void clear(Entry *entry)
{
    if (entry->program)
        clReleaseProgram(entry->program);
    text_free(&entry->source);
    *entry = (Entry){0};
}

static Entry *find(ProgramTable *table, const Text *source)
{
    for (Entry *entry = table->entry; entry < table->entry + ENTRIES; entry++)
        if (entry->source.data && entry->source.length == source->length &&
            memcmp(entry->source.data, source->data, source->length) == 0)
            return entry;
    return NULL;
}

static Entry *least_recent(ProgramTable *table)
{
    Entry *oldest = table->entry;
    for (Entry *entry = table->entry; entry < table->entry + ENTRIES; entry++)
        if (oldest->is_pending || (!entry->is_pending && entry->last_use < oldest->last_use))
            oldest = entry;
    return oldest;
}

/* Call it with the lock held, which it gives up while `make` runs. */
static Entry *add(ProgramTable *table, const Text *source, ProgramMaker *make, void *context,
                  Error *error)
{
    Entry *entry = least_recent(table);
    clear(entry);
    text_add_bytes(&entry->source, source->data, source->length);
    entry->is_pending = true;
    table->pending++;
    pthread_mutex_unlock(&table->lock);
    cl_program program =
        !entry->source.failed || fail_no_memory(error) ? make(context, error) : NULL;
    pthread_mutex_lock(&table->lock);
    table->pending--;
    entry->is_pending = false;
    entry->program = program;
    if (!program)
        clear(entry);
    pthread_cond_broadcast(&table->made);
    return entry;
}

cl_program program_table_get(ProgramTable *table, const Text *source, ProgramMaker *make,
                             void *context, Error *error)
{
    pthread_mutex_lock(&table->lock);
    Entry *entry;
    while ((entry = find(table, source)) ? entry->is_pending : table->pending == MOST_AT_ONCE)
        pthread_cond_wait(&table->made, &table->lock);
    if (!entry)
        entry = add(table, source, make, context, error);
    cl_program program = entry->program;
    if (program) {
        entry->last_use = ++table->uses;
        clRetainProgram(program);
    }
    pthread_mutex_unlock(&table->lock);
    return program;
}

void program_table_close(ProgramTable *table)
{
    if (!table)
        return;
    for (int i = 0; i < ENTRIES; i++)
        clear(&table->entry[i]);
    pthread_cond_destroy(&table->made);
    pthread_mutex_destroy(&table->lock);
    free(table);
}
