#include "storage/table/scan.h"

#include <stdlib.h>

#include "compute/operators/top.h"
#include "storage/table/final.h"
#include "storage/table/internal.h"
#include "storage/table/prune.h"

// A block to read.
struct task {
    uint32_t part, block;
    uint64_t first_row;
    const struct column *bounds; // of the first key of `top`, if this block has any
};

struct scan {
    struct table *table;
    struct scan_request request;
    struct part_list parts;
    struct block_reader block_reader;
    struct final_scan *final; // or NULL
    struct buffer tasks;
    struct scan_totals totals;
    atomic_size_t next_task;
    struct part_reader *lanes; // each open on the part that it last read
};

void scan_destroy(struct scan *scan) {
    if (scan->final) final_destroy(scan->final);
    for (size_t i = 0; i < scan->request.lanes; i++) part_reader_cleanup(&scan->lanes[i]);
    mem_free(scan->lanes);
    buffer_cleanup(&scan->tasks);
    part_list_cleanup(&scan->parts);
    table_unref(scan->table);
    mem_free(scan);
}

struct scan_totals scan_totals(const struct scan *scan) {
    return scan->totals;
}

// Passes on the outcome of a read.
static int checked(struct scan *scan, struct part_reader *reader, int code, struct error *err) {
    if (code && reader->damaged) table_note_damage(scan->table, reader->part, err);
    return code;
}

static int prune(struct scan *scan, const struct pruner *pruner, struct part_reader *reader,
                 size_t part_index, uint8_t *wanted, struct error *err) {
    AUTO(block) *constants = block_create(VIRTUAL_CONSTANTS, 1);
    for (size_t i = 0; scan->request.before_final && i < VIRTUAL_CONSTANTS; i++)
        constants->columns[i] = virtual_constant(i, reader->part, part_index);
    for (size_t i = 0; i < scan->request.columns->count; i++) {
        size_t virtual = scan->block_reader.positions[i] - reader->schema->stored.count;
        if (virtual < VIRTUAL_CONSTANTS && !constants->columns[virtual])
            constants->columns[virtual] = virtual_constant(virtual, reader->part, part_index);
    }
    return pruner_apply(pruner, reader, constants, wanted, err);
}

// The index of the first key of `top`, or NULL if its bounds cannot say which blocks come first.
static int top_index(struct scan *scan, struct part_reader *reader, const struct column_index **out,
                     struct error *err) {
    if (!scan->block_reader.within_bound) return 0;
    size_t position = scan->block_reader.positions[scan->request.top->keys.items[0]->input];
    bool fits =
        position < reader->schema->stored.count && part_reader_find_fitting(reader, position);
    return fits ? part_reader_index(reader, position, out, err) : 0;
}

static int plan_part(struct scan *scan, const struct pruner *pruner, struct part_reader *reader,
                     size_t part_index, struct error *err) {
    struct part *part = scan->parts.items[part_index];
    TRY(part_reader_open(reader, part, scan->request.schema, err));
    AUTO_DATA uint8_t *wanted = NULL;
    TRY(data_resize(&wanted, part->block_count, err));
    if (pruner)
        TRY(prune(scan, pruner, reader, part_index, wanted, err));
    else
        memset(wanted, 1, part->block_count);
    for (size_t i = 0; scan->request.blocks && i < part->block_count; i++)
        wanted[i] &= scan->request.blocks[part_index][i];
    if (!memchr(wanted, 1, part->block_count)) return 0;
    if (scan->final) TRY(final_add_part(scan->final, reader, part_index, wanted, err));
    const struct column_index *top = NULL;
    TRY(top_index(scan, reader, &top, err));
    TRY(buffer_reserve(&scan->tasks, part->block_count * sizeof(struct task), err));
    scan->totals.parts++;
    for (struct task task = {.part = part_index}; task.block < part->block_count; task.block++) {
        size_t rows = reader->footer->block_rows[task.block];
        if (wanted[task.block]) {
            task.bounds = top && top->blocks[task.block].bounded ? top->bounds : NULL;
            buffer_append(&scan->tasks, &task, sizeof task);
            scan->totals.blocks++;
            scan->totals.rows += rows;
        }
        task.first_row += rows;
    }
    return 0;
}

// Orders a block's best value of the first key of `top` against another value, best first.
static int compare_best(const struct scan *scan, const struct task *task,
                        const struct column *values, size_t row) {
    bool descending = scan->request.top->order->descending;
    int order = column_compare(task->bounds, task->block * 2 + descending, values, row);
    return descending ? -order : order;
}

static int compare_promise(const void *a, const void *b, void *context) {
    const struct scan *scan = context;
    const struct task *left = a, *right = b;
    int order = COMPARE(left->bounds != NULL, right->bounds != NULL);
    if (left->bounds && right->bounds)
        order = compare_best(scan, left, right->bounds,
                             right->block * 2 + scan->request.top->order->descending);
    if (!order) order = COMPARE(left->part, right->part);
    return order ? order : COMPARE(left->block, right->block);
}

static int plan(struct scan *scan, struct error *err) {
    const struct scan_request *request = &scan->request;
    const struct schema *schema = scan->request.schema;
    TRY(block_reader_init(&scan->block_reader, schema, request, err));
    const struct expr *filter = request->filter;
    if (filter)
        filter = expr_move_inputs(request->builder->arena, filter, scan->block_reader.positions);
    if (request->final) TRY(final_key_filter(request, filter, &filter, err));
    const struct pruner *pruner = filter ? pruner_create(request->builder, schema, filter,
                                                         VIRTUAL_CONSTANTS, request->indexes)
                                         : NULL;
    if (request->final) scan->final = final_create(&scan->block_reader, &scan->parts);
    for (size_t i = 0; i < scan->parts.count; i++) {
        AUTO(part_reader) reader = {0};
        TRY(checked(scan, &reader, plan_part(scan, pruner, &reader, i, err), err));
    }
    if (scan->final) final_begin(scan->final);
    if (scan->block_reader.within_bound && scan->totals.blocks)
        qsort_r(scan->tasks.data, scan->totals.blocks, sizeof(struct task), compare_promise, scan);
    return 0;
}

int scan_create(struct table *table, const struct scan_request *request, struct scan **out,
                struct error *err) {
    AUTO(scan) *scan = NEW(scan);
    scan->table = table_ref(table);
    scan->request = *request;
    if (!request->schema) scan->request.schema = table->schema;
    if (request->final) scan->request.top = NULL;
    scan->lanes = mem_alloc(request->lanes * sizeof *scan->lanes);
    if (request->parts) {
        EACH (part, request->parts) part_list_add(&scan->parts, *part);
    } else {
        table_active_parts(table, &scan->parts);
    }
    TRY(plan(scan, err));
    *out = MOVE(scan);
    return 0;
}

// A NaN sorts last in either direction, so it rules nothing out.
static bool is_past(const struct scan *scan, const struct task *task, const struct column *bound) {
    return task->bounds &&
           !(type_is_float(bound->type) && __builtin_isnan(column_get_float(bound, 0))) &&
           compare_best(scan, task, bound, 0) > 0;
}

static int run_task(struct scan *scan, const struct task *task, struct part_reader *reader,
                    struct scan_result *out, struct error *err) {
    AUTO(block) *bound = scan->request.top ? top_current_bound(scan->request.top) : NULL;
    if (bound && is_past(scan, task, bound->columns[0])) {
        scan->next_task = scan->totals.blocks; // the blocks after it are no better
        out->block = block_reader_nothing(&scan->block_reader);
        return 0;
    }
    struct part *part = scan->parts.items[task->part];
    if (reader->part != part || !reader->footer) {
        part_reader_cleanup(reader);
        TRY(part_reader_open(reader, part, scan->request.schema, err));
    }
    struct block_place place = {reader, task->part, task->block, task->first_row};
    return block_reader_read(&scan->block_reader, place, bound, out, err);
}

int scan_next(struct scan *scan, size_t lane, struct scan_result *out, struct error *err) {
    if (scan->final) {
        struct part *damaged = NULL;
        int code = final_next(scan->final, lane, out, &damaged, err);
        if (damaged) table_note_damage(scan->table, damaged, err);
        return code;
    }
    *out = (struct scan_result){.sequence = scan->next_task++};
    if (out->sequence >= scan->totals.blocks) return 0;
    const struct task *task = (const struct task *)scan->tasks.data + out->sequence;
    struct part_reader *reader = &scan->lanes[lane];
    return checked(scan, reader, run_task(scan, task, reader, out, err), err);
}
