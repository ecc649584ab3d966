/* Stores a program's outputs for each element of a box. */

#define STORE(number, name, Word, words, a, b) OUTPUT(number, Word)[at[OUTPUT_VIEW]] = a;

kernel void run_program(LAUNCH_PARAMETERS)
{
    u32 position = get_global_id(0);
    if (position >= (u32)launch.inner)
        return;
    EVALUATE_AT(position)
    STORES(STORE)
}
