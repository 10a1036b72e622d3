// Knows nothing of Caper, and is linked to Xilinx's library.
#include <xrt/xrt_kernel.h>

int main() {
  xrt::device device(0);
  xrt::kernel scale(device, device.load_xclbin("absent.xclbin"), "scale");
  xrt::bo word(device, sizeof(int), static_cast<xrt::memory_group>(scale.group_id(0)));
  *word.map<int*>() = 6;
  scale(word, word, 1, 7).wait();
  return *word.map<int*>() == 42 ? 0 : 1;
}
