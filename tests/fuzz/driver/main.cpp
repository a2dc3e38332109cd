// libFuzzer's entry, for `./dev fuzz`. Usage: adjoin-fuzz READER CORPUS [libFuzzer's arguments]
#include <algorithm>
#include <fstream>
#include <iostream>

#include "fuzz/readers.h"

extern "C" int LLVMFuzzerRunDriver(int* count, char*** arguments,
                                   int (*feed)(const std::uint8_t* data, std::size_t size));

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): that is a finding.
  using namespace adjoin::testing;
  const auto reader = std::ranges::find_if(readers(), [&](const Reader& each) {
    return count > 2 && std::string_view(each.name) == arguments[1];
  });
  if (reader == readers().end()) {
    std::cerr << "name one of these readers:";
    for (const Reader& each : readers()) std::cerr << ' ' << each.name;
    std::cerr << '\n';
    return 2;
  }
  static const Feeder feeder(*reader);
  const std::filesystem::path corpus = arguments[2];
  if (!is_regular_file(corpus)) {
    create_directories(corpus);
    int number = 0;
    for (const std::string& sample : feeder.samples())
      std::ofstream(corpus / ("sample-" + std::to_string(number++)), std::ios::binary) << sample;
  }
  arguments[1] = arguments[0];
  --count;
  ++arguments;
  return LLVMFuzzerRunDriver(&count, &arguments, [](const std::uint8_t* data, std::size_t size) {
    feeder.feed({reinterpret_cast<const char*>(data), size});
    return 0;
  });
}
