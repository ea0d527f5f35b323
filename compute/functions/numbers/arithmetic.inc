// One loop per operation on T. Integers wrap, so signed ones use the unsigned loops.
CPU_CLONES static bool TYPED(combine)(const struct batch *batch) {
    BATCH_AS(T, T, T);
    switch (*(const int *)batch->state) {
    case PLUS:
        for (size_t i = 0; i < count; i++) out[i] = a[i] + b[i];
        break;
    case MINUS:
        for (size_t i = 0; i < count; i++) out[i] = a[i] - b[i];
        break;
    case MULTIPLY:
        for (size_t i = 0; i < count; i++) out[i] = a[i] * b[i];
        break;
#ifdef IS_FLOAT
    default:
        for (size_t i = 0; i < count; i++) out[i] = a[i] / b[i];
#else
    case BIT_AND:
        for (size_t i = 0; i < count; i++) out[i] = a[i] & b[i];
        break;
    case BIT_OR:
        for (size_t i = 0; i < count; i++) out[i] = a[i] | b[i];
        break;
    default:
        for (size_t i = 0; i < count; i++) out[i] = a[i] ^ b[i];
#endif
    }
    return true;
}
