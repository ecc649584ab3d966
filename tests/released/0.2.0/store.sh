#!/bin/sh
# Writes the files that later releases must open. scripts.txt opens them.
mkdir old
gpuproc convert a.npy --chunks 1x2 --zarr-shards 2x4 -o old/a.zarr
gpuproc convert a.npy --format zarr2 -o old/a2.zarr
gpuproc convert a.npy --compress bitshuffle -o old/bitshuffle.h5
gpuproc convert a.npy -o old/a.csv
gpuproc convert h.npy --dtype int16 --fill-value -99 -o old/filled.nc:/h
gpuproc convert t_2.nc --all -o old/all.zarr
for i in 0 1; do
    gpuproc eval 'v, i = top_k(ravel(x), 3); i' x=a.npy --shard $i/2 -o 'old/best{shard}.h5'
    gpuproc eval 'mean(x, axis=0, by=[0, 1, 0])' x=a.npy --shard $i/2 -o 'old/groups{shard}.h5'
    gpuproc eval 'mean(x, axis=0, weights=x)' x=a.npy --shard $i/2 -o 'old/weights{shard}.h5'
    gpuproc eval 'median(x, axis=1)' x=a.npy --shard $i/2 -o 'old/medians{shard}.h5'
done
