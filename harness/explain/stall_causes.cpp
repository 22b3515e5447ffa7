#include "harness/explain/stall_causes.hpp"

#include <initializer_list>
#include <map>

namespace cubisect::explain {

Resource resource_of(const Instruction& instruction) {
  using enum Resource;
  static const auto by_name = [] {
    std::map<std::string_view, Resource> all;
    const auto add = [&](Resource resource, std::initializer_list<std::string_view> names) {
      for (const std::string_view name : names) {
        all[name] = resource;
      }
    };
    add(fp64, {"DADD", "DMUL", "DFMA", "DSETP", "DMNMX"});
    add(special, {"MUFU", "F2F", "F2I", "I2F", "I2I", "FRND", "FCHK", "POPC", "FLO", "BREV"});
    add(global_load, {"LDG", "LD", "LDGSTS", "LDGDEPBAR", "UTMALDG", "UBLKCP"});
    add(global_store, {"STG", "ST", "UTMASTG"});
    add(atomic, {"ATOM", "ATOMG", "RED", "REDG"});
    add(local, {"LDL", "STL"});
    add(texture, {"TEX", "TLD", "TLD4", "TXD", "TXQ", "TMML", "SULD", "SUST", "SUATOM", "SURED"});
    add(shared, {"LDS", "STS", "LDSM", "STSM", "ATOMS"});
    add(constant, {"LDC", "ULDC", "LDCU", "S2R", "S2UR"});
    add(shuffle, {"SHFL", "MATCH", "REDUX"});
    add(barrier, {"BAR", "SYNCS", "UCGABAR_WAIT"});
    add(fence, {"MEMBAR", "FENCE", "ERRBAR", "CCTL"});
    add(branch, {"BRA", "BRX", "JMP", "JMX", "CALL", "RET", "BSSY", "BSYNC", "WARPSYNC"});
    add(sleep, {"NANOSLEEP"});
    return all;
  }();
  const std::string_view opcode = instruction.opcode();
  const std::string_view name = opcode.substr(0, opcode.find('.'));
  const auto known = by_name.find(name);
  if (known == by_name.end()) {
    return name.ends_with("MMA") ? tensor : arithmetic;
  }
  // As F2F.F64.F32 and MUFU.RSQ64H.
  const bool is_double = opcode.find("F64") != std::string_view::npos || opcode.ends_with("64H");
  return known->second == special && is_double ? fp64 : known->second;
}

bool has_long_latency(Resource resource) {
  using enum Resource;
  return resource == global_load || resource == global_store || resource == atomic || resource == local ||
         resource == texture;
}

std::string_view plain_words(Resource resource) {
  switch (resource) {
    case Resource::arithmetic:
      return "arithmetic";
    case Resource::division:
      return "a division or remainder";
    case Resource::fp64:
      return "double-precision arithmetic";
    case Resource::tensor:
      return "the tensor cores";
    case Resource::special:
      return "special functions or conversions";
    case Resource::global_load:
      return "waits for a global load";
    case Resource::global_store:
      return "waits for global stores";
    case Resource::atomic:
      return "waits for an atomic";
    case Resource::local:
      return "waits for the stack or spills";
    case Resource::texture:
      return "waits for a texture";
    case Resource::shared:
      return "shared memory: traffic or bank conflicts";
    case Resource::constant:
      return "reads parameters, constants or indices";
    case Resource::shuffle:
      return "warp shuffles";
    case Resource::barrier:
      return "waits for other warps at a barrier";
    case Resource::fence:
      return "waits at a memory fence";
    case Resource::branch:
      return "branches and calls";
    case Resource::sleep:
      return "sleeps";
    case Resource::fetch:
      break;
  }
  return "waits for instructions to be fetched";
}

}  // namespace cubisect::explain
