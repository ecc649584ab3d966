#!/bin/sh
# Writes the files that later releases must open. scripts.txt opens them.
mkdir old
for name in a.h5 a.nc a.npy a.npy.gz a.raw a.raw.gz a.txt a.png; do
    gpuproc convert h.npy -o old/$name
done
for type in bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 \
    complex64 complex128; do
    gpuproc convert i.npy --dtype $type --overflow saturate -o old/types.h5:/$type
done
gpuproc eval 'i > 0' i=i.npy -o old/bool.nc
gpuproc dot v.npy v.npy -o old/scalar.h5
gpuproc generate zeros --shape 0x3 -o old/empty.h5
gpuproc convert run.h5 --attr note=kept -o old/gzip.h5:/entry/data
gpuproc convert run.h5 --compress zstd --chunks 4x1x2 -o old/zstd.h5
gpuproc convert many.h5:/packed -o old/packed.h5
gpuproc convert many.h5:/packed -o old/packed.nc:/p
gpuproc convert 'day_*.nc:/t' -o old/t.nc:/t
gpuproc convert 'day_*.nc:/t' -o old/t.h5:/t

# Of these four, the last is empty.
for i in 0 1 2 3; do
    gpuproc multiply run.h5 2 --shard $i/4 -o 'old/block{shard}.h5'
done
for i in 0 1; do
    gpuproc convert 'day_*.nc:/t' --shard $i/2 -o 'old/days{shard}.h5'
    gpuproc convert many.h5:/packed --shard $i/2 -o 'old/packed{shard}.h5'
    gpuproc eval 'sum(x * k) / 8' x=run.h5 k=3 --dtype float32 --shard $i/2 -o 'old/states{shard}.h5'
    gpuproc generate ramp --shape 3x4 --dtype int32 --shard $i/2 -o 'old/ramp{shard}.h5'
done
gpuproc merge 'old/block?.h5' --virtual -o old/virtual.h5
gpuproc merge 'old/days?.h5' --virtual -o old/virtual.nc:/t
