# Coherent attach beside DMA.
