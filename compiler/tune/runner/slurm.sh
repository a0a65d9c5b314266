#!/bin/sh
# Measures this bundle as a Slurm job array, one shard for each task. From the bundle's folder:
#
#     sbatch --array=0-7 slurm.sh             # add --gpus=1 for CUDA
#
# Arguments after the script's name go to ./run. The array must count from 0 in steps of 1.
#SBATCH --job-name=fluorite-tune
#SBATCH --exclusive
exec ./run --shard "$SLURM_ARRAY_TASK_ID" --shards "$SLURM_ARRAY_TASK_COUNT" "$@"
