int warpsIn(int threads) {
  return threads / warpSize;  // expect: unresolved-symbol "warpSize"
}
