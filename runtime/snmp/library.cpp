// Starts Net-SNMP, and makes keys with it.
#include "runtime/snmp/library.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace muster::snmp {
namespace {

constexpr std::size_t max_cached_keys = 4096;

void start_once() {
  for (const int setting :
       {NETSNMP_DS_LIB_DONT_READ_CONFIGS, NETSNMP_DS_LIB_DONT_LOAD_HOST_FILES,
        NETSNMP_DS_LIB_DONT_PERSIST_STATE, NETSNMP_DS_LIB_DISABLE_PERSISTENT_LOAD,
        NETSNMP_DS_LIB_DISABLE_PERSISTENT_SAVE})
    netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, setting, 1);
  netsnmp_ds_set_string(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_APPTYPE, "muster");
  netsnmp_register_loghandler(NETSNMP_LOGHANDLER_NONE, LOG_DEBUG);
  // These are the parts of init_snmp that a client needs. The whole would also set the locale, load
  // MIBs, index certificates on disk, and look up this host's name to make an engine id.
  netsnmp_session unused;
  snmp_sess_init(&unused);
  init_snmpv3("muster");
  constexpr u_char own_engine[] = {0x80, 0x00, 0x1f, 0x88, 0x04, 'm', 'u', 's', 't', 'e', 'r'};
  set_exact_engineID(own_engine, sizeof own_engine);
  for (const int stage : {SNMP_CALLBACK_POST_PREMIB_READ_CONFIG, SNMP_CALLBACK_POST_READ_CONFIG})
    snmp_call_callbacks(SNMP_CALLBACK_LIBRARY, stage, nullptr);
}

/// A key takes a megabyte of hashing, and most switches of a site share their passwords.
bool make_key(const netsnmp_session& settings, auth_protocol hash, const std::string& password,
              u_char* key, std::size_t& size) {
  static std::map<std::pair<auth_protocol, std::string>, std::vector<u_char>> made;
  if (const auto known = made.find({hash, password}); known != made.end()) {
    std::ranges::copy(known->second, key);
    size = known->second.size();
    return true;
  }
  if (generate_Ku(settings.securityAuthProto, static_cast<u_int>(settings.securityAuthProtoLen),
                  reinterpret_cast<const u_char*>(password.data()), password.size(), key,
                  &size) != SNMPERR_SUCCESS)
    return false;
  if (made.size() >= max_cached_keys)
    made.clear();
  made[{hash, password}].assign(key, key + size);
  return true;
}

}  // namespace

void start_library() {
  static std::once_flag started;
  std::call_once(started, start_once);
}

result<> set_keys(netsnmp_session& settings, const user& who) {
  const std::string auth{name_of(who.auth)};
  const std::string privacy{name_of(who.privacy)};
  const int auth_type = usm_lookup_auth_type(auth.c_str());
  const int privacy_type = usm_lookup_priv_type(privacy.c_str());
  if (auth_type < 0 || privacy_type < 0)
    return fail("this build of Net-SNMP lacks {}", auth_type < 0 ? auth : privacy);
  settings.securityAuthProto = sc_get_auth_oid(auth_type, &settings.securityAuthProtoLen);
  settings.securityPrivProto = sc_get_priv_oid(privacy_type, &settings.securityPrivProtoLen);
  settings.securityAuthKeyLen = sizeof settings.securityAuthKey;
  settings.securityPrivKeyLen = sizeof settings.securityPrivKey;
  if (!make_key(settings, who.auth, who.auth_password, settings.securityAuthKey,
                settings.securityAuthKeyLen) ||
      !make_key(settings, who.auth, who.privacy_password, settings.securityPrivKey,
                settings.securityPrivKeyLen))
    return fail("Net-SNMP cannot make a key with {}", auth);
  return {};
}

}  // namespace muster::snmp
