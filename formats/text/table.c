#include "formats/text/table.h"

#include "core/digest.h"
#include "core/machine.h"
#include "core/sizes.h"
#include "formats/text/cell.h"
#include "formats/text/row_index.h"
#include "formats/text/rows.h"

#include <stdlib.h>

/* A line this long may be held whatever the memory. The sample holds several copies of one. */
#define LENT_LINE_BYTES (2 * MIB)
enum { LINE_COPIES = 8, READER_COPIES = 3, NO_COLUMN = -1 };
enum { PIECE_CELLS = PIECE_BYTES / 8, MOST_NARROW_COLUMNS = 256 };

typedef struct {
    Source base;
    Input *input;
    TextFile file;
    Layout layout;
    RowIndex index;
    int64_t column; /* the one that was named, or NO_COLUMN */
} Table;

static bool table_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                             Error *error)
{
    const Table *self = (const Table *)source;
    if (shape_elements(&box->size) == 0)
        return true;
    RowMark mark = row_index_find(&self->index, box->start[0]);
    Stretch rows = {box->start[0] - mark.row, step ? step[0] : 1, box->size.dim[0]};
    Stretch columns = {max64(self->column, 0), 1, 1};
    if (source->shape.rank > 1)
        columns = (Stretch){box->start[1], step ? step[1] : 1, box->size.dim[1]};
    RowReader reader = {{&self->file, .offset = mark.offset, .size = self->layout.longest_line * 2},
                        .layout = &self->layout};
    bool read = rows_read(&reader, rows, columns, source->dtype, data, error);
    row_reader_close(&reader);
    return read;
}

static bool table_read(Source *source, Box *box, void *data, Error *error)
{
    return table_read_every(source, box, NULL, data, error);
}

static bool table_finish(Source *source, Error *error)
{
    return input_check_unchanged(((Table *)source)->input, error);
}

static void table_close(Source *source)
{
    Table *self = (Table *)source;
    free(self->index.mark);
    layout_free(&self->layout);
    text_file_close(&self->file);
    input_close(self->input);
    free(self);
}

static bool choose_type(Table *self, const ArrayName *name, Error *error)
{
    unsigned traits = 0;
    for (int64_t column = 0; column < self->layout.columns; column++)
        traits |=
            self->column == NO_COLUMN || self->column == column ? self->layout.traits[column] : 0;
    self->base.dtype = name->text.as;
    if (name->text.as != DTYPE_NONE)
        return true;
    self->base.dtype = traits & CELL_COMPLEX ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
    return !(traits & CELL_ROUNDED) ||
           warnings_add(name->warnings, error,
                        "%s: has integers that float64 rounds; give as=int64 or as=uint64, or "
                        "as=float64 if that is meant",
                        name->label);
}

/* Whoever slices the rows has seen to it. */
static bool warn_of_total(const Table *self, const ArrayName *name, Error *error)
{
    const SliceItem *rows = name->slice.item;
    bool is_chosen =
        name->slice.items > 0 && (rows->kind == SLICE_INDEX || rows->has_start || rows->has_stop);
    return !self->index.ends_in_total || is_chosen ||
           warnings_add(name->warnings, error,
                        "%s: its last row looks like a total; leave it out with the slice [:-1], "
                        "or keep it with [0:]",
                        name->label);
}

static bool warn_of_header(const Table *self, const ArrayName *name, Error *error)
{
    const Slice *slice = &name->slice;
    /* Unless the slice leaves out the first column, reading that names the fault. */
    if (self->layout.seems_labelled && slice->items > 1 && slice->item->kind != SLICE_INDEX &&
        !slice->item->has_start)
        return warnings_add(name->warnings, error,
                            "%s: its first row looks like the names of the columns; leave it out "
                            "with 1: as the slice's first item, or keep it with 0:",
                            name->label);
    return !self->layout.seems_numbered ||
           warnings_add(name->warnings, error,
                        "%s: its first row looks like the numbers of the columns; leave it out "
                        "with header=1, or keep it with header=0",
                        name->label);
}

static ColumnOrder column_order(const Layout *layout)
{
    ColumnOrder order = {0};
    const char *name = layout->names.data;
    for (int64_t column = 0; name && column < layout->columns; column++, name = next_field(name)) {
        order.names += string_hash(name);
        order.places += string_hash(name) * (uint64_t)(2 * column + 1);
    }
    return order;
}

static bool count_rows(Table *self, const ArrayName *name, Error *error)
{
    /* Each thread may come to hold the longest line, which is taken to be like the first ones. */
    int64_t room = name->memory / READER_COPIES / max64(self->layout.longest_line, LENT_LINE_BYTES);
    int threads = (int)clamp64(room, 1, name->threads ? name->threads : machine_threads());
    TextFile shared = self->file;
    shared.longest_line = min64(shared.longest_line,
                                max64(name->memory / READER_COPIES / threads * 2, LENT_LINE_BYTES));
    return row_index_build(&self->index, &shared, &self->layout, threads, error);
}

static bool describe(Table *self, const ArrayName *name, Input *input, Error *error)
{
    Source *source = &self->base;
    const Layout *layout = &self->layout;
    const char *wanted = name->dataset + (name->dataset[0] == '/');
    self->column = NO_COLUMN;
    if (!text_file_open(&self->file, input, name->label,
                        max64(name->memory / LINE_COPIES, LENT_LINE_BYTES), error) ||
        !layout_find(&self->layout, &self->file, &name->text, error) ||
        (*wanted && !layout_find_column(layout, wanted, name->label, &self->column, error)) ||
        !choose_type(self, name, error) || !count_rows(self, name, error) ||
        !hash_lines_report(&self->index.hash_lines, &self->file, self->index.rows, name->warnings,
                           error) ||
        !warn_of_total(self, name, error) || !warn_of_header(self, name, error))
        return false;
    bool is_table = !*wanted && layout->columns > 1;
    source->shape = (Shape){1 + is_table, {self->index.rows, is_table ? layout->columns : 0}};
    source->column_order = is_table ? column_order(layout) : (ColumnOrder){0};
    /* Any read takes a whole piece. Part of a row costs much of the whole, as with a chunk. */
    source->least_read = PIECE_CELLS * dtype_size(source->dtype);
    if (is_table && layout->columns > MOST_NARROW_COLUMNS)
        source->storage.chunks = (Shape){
            2, {min64(divide_up(PIECE_CELLS, layout->columns), self->index.rows), layout->columns}};
    source->decoding_bytes = READER_COPIES * self->index.piece_size;
    source->standing_bytes = self->index.marks * (int64_t)sizeof(RowMark) +
                             (int64_t)layout->names.capacity + layout->cells * 2;
    return true;
}

/* The source does not own `input` yet. */
static Table *open_table(const ArrayName *name, Input *input, Error *error)
{
    static const SourceOps OPS = {table_read, table_read_every, .finish = table_finish,
                                  .close = table_close};
    Table *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base = (Source){.ops = &OPS, .label = name->label};
    if (describe(self, name, input, error))
        return self;
    table_close(&self->base);
    return NULL;
}

Source *table_open(const ArrayName *name, Input *input, Error *error)
{
    Table *self = open_table(name, input, error);
    if (!self)
        return NULL;
    self->input = input;
    return &self->base;
}

static bool visit_column(const Table *self, int64_t column, const char *title, ArrayInfo info,
                         const CatalogVisitor *visitor, Error *error)
{
    Text path = {0};
    text_printf(&path, "/%s", title);
    info.name = path.data;
    info.shape.rank = 1;
    if (self->layout.is_text[column])
        info.dtype = "string";
    bool named = !path.failed || fail_no_memory(error);
    if (named)
        visitor->visit(visitor->context, &info);
    text_free(&path);
    return named;
}

bool table_list(const ArrayName *name, Input *input, const CatalogVisitor *visitor, Error *error)
{
    Table *self = open_table(name, input, error);
    if (!self)
        return false;
    char gzip[] = "gzip";
    char *filters[] = {gzip};
    ArrayInfo info = {.file = name->path,
                      .dtype = dtype_name(self->base.dtype),
                      .shape = self->base.shape,
                      .filters = {filters, input_is_gunzipped(input)}};
    if (self->column == NO_COLUMN)
        visitor->visit(visitor->context, &info);
    bool listed = true;
    const char *title = self->layout.names.data;
    for (int64_t column = 0; listed && title && column < self->layout.columns; column++) {
        if (self->column == NO_COLUMN ? *title != '\0' : self->column == column)
            listed = visit_column(self, column, title, info, visitor, error);
        title = next_field(title);
    }
    table_close(&self->base);
    return listed;
}
