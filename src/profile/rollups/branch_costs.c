#include "profile/rollups/branch_costs.h"

void branch_costs_add(struct branch_costs *costs, uint32_t event_id,
                      const struct branches_row *branch)
{
    uint32_t kind = hash_map_number(&costs->kinds, (uintptr_t)branch->type, event_id);
    uint64_t ends = (uint64_t)branch->from_location_id << 32 | (uint64_t)branch->to_location_id;
    uint32_t number = hash_map_number(&costs->row_numbers, ends, kind);
    if (number > costs->rows.count)
        vector_push(&costs->rows, (struct branch_rollups_row){
                                      .event_id = event_id,
                                      .from_location_id = branch->from_location_id,
                                      .to_location_id = branch->to_location_id,
                                      .type = branch->type,
                                  });
    struct branch_rollups_row *row = &costs->rows.items[number - 1];
    row->branches += branch->is_taken;
    row->not_taken += !branch->is_taken;
    row->predicted += branch->is_mispredicted == false;
    row->mispredicted += branch->is_mispredicted == true;
    row->aborts += branch->is_abort;
    row->timed += branch->cycles != SQL_NULL;
    row->cycles += (int64_t)zero_if_null(branch->cycles);
}

void branch_costs_write(const struct branch_costs *costs, struct load *load)
{
    vector_each (row, &costs->rows)
        load_add(load, row);
}

void branch_costs_deinit(struct branch_costs *costs)
{
    hash_map_deinit(&costs->kinds);
    hash_map_deinit(&costs->row_numbers);
    vector_deinit(&costs->rows);
}
