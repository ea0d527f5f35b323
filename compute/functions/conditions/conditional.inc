// Copies the values of the rows that are true.
CPU_CLONES static void TYPED(blend)(const uint8_t *restrict truth, const void *restrict in,
                                    void *restrict out, size_t count) {
    const T *values = in;
    T *results = out;
    for (size_t i = 0; i < count; i++) {
        T mask = (T)(-(T)truth[i]);
        results[i] = (values[i] & mask) | (results[i] & ~mask);
    }
}
