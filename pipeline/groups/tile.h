/* The reads and launches of one tile of a reduction by groups. */
#ifndef PIPELINE_GROUPS_TILE_H
#define PIPELINE_GROUPS_TILE_H

#include "pipeline/groups/job.h"
#include "pipeline/plan/plan.h"

typedef struct {
    const Plan *plan;
    const GroupJob *job;
    const GroupPrograms *code;
    bool folds;      /* as GroupWalk.folds_tiles */
    BufferId read;   /* has what the tile reads */
    BufferId stored; /* has the loaded values, then the labels, and then any workspace */
    int64_t labels_at, workspace_at;
} GroupTileLayout;

/* Gives a tile the reads and launches of its `region`. */
void group_describe_tile(const GroupTileLayout *self, Tile *tile);

/* Where such a tile has what is folded. */
BufferPlace group_values_place(const GroupTileLayout *self, const Tile *tile, Folded folded);
BufferPlace group_labels_place(const GroupTileLayout *self, const Tile *tile);

#endif
