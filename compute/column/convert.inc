// Conversions from T. Signed and unsigned targets of one width get the same bits.
#ifdef IS_FLOAT
#define BITS(value) float_to_bits(value)
#else
#define BITS(value) (value)
#endif

CPU_CLONES static void TYPED(convert)(const void *restrict in, enum type_kind to,
                                      void *restrict out, size_t count) {
    const T *values = in;
    if (to == TYPE_FLOAT64)
        for (size_t i = 0; i < count; i++) ((double *)out)[i] = (double)values[i];
    else if (to == TYPE_FLOAT32)
        for (size_t i = 0; i < count; i++) ((float *)out)[i] = (float)values[i];
    else if (number_width(to) == 8)
        for (size_t i = 0; i < count; i++) ((uint64_t *)out)[i] = (uint64_t)BITS(values[i]);
    else if (number_width(to) == 4)
        for (size_t i = 0; i < count; i++) ((uint32_t *)out)[i] = (uint32_t)BITS(values[i]);
    else if (number_width(to) == 2)
        for (size_t i = 0; i < count; i++) ((uint16_t *)out)[i] = (uint16_t)BITS(values[i]);
    else
        for (size_t i = 0; i < count; i++) ((uint8_t *)out)[i] = (uint8_t)BITS(values[i]);
}

CPU_CLONES static void TYPED(nonzero)(const void *restrict in, uint8_t *restrict out, size_t count) {
    for (size_t i = 0; i < count; i++) out[i] = ((const T *)in)[i] != 0;
}

#undef BITS
