extern "C" void* memset(void* start, int value, unsigned size) {
    for (unsigned i = 0; i < size; i++) static_cast<volatile char*>(start)[i] = value;
    return start;
}
