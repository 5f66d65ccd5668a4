// The functions that LBNL's scripts expect, for bash. They talk to us on the descriptor
// $muster_link: each field ends in NUL, and each message in a field of the one character \036.
#pragma once

#include <string_view>

namespace muster::agent {

/// Loaded before any script. MUSTER_NAMES stands for the names of all variables.
inline constexpr std::string_view bash_basics = R"bash(
exec {muster_link}>&3 3>&-
shopt -s extglob
muster_say() { printf '%s\0' "$@" $'\036' >&"$muster_link"; }
muster_hear() { local name; for name; do IFS= read -r -d '' -u "$muster_link" "$name"; done; }
muster_tell_variables() {
  local muster_name muster_fields=() muster_value
  local -
  set +eu
  muster_arrays=()
  local muster_lists=$'\n'$(compgen -A arrayvar)$'\n'
  for muster_name in MUSTER_NAMES; do
    case $muster_name in
      muster_* | BASH* | COMP_* | EPOCH* | HIST* | OPTARG | OPTERR | OPTIND | PS[124] | IFS | _ | \
        ?(S)RANDOM | SECONDS | LINENO | FUNCNAME | PIPESTATUS | SHELLOPTS | SHLVL | ?(E)UID | \
        PPID | GROUPS | DIRSTACK | ?(OLD)PWD | MUSTER_CHECK) continue ;;
      NHC_MCHECK_DELIM | NHC_MCHECK_COMMAND)
        local muster_each="$muster_name[@]" muster_index=0
        for muster_value in "${!muster_each}"; do
          muster_fields+=("$muster_name[$((muster_index++))]" '' "$muster_value")
        done ;;
    esac
    case $muster_lists in
      *$'\n'"$muster_name"$'\n'*) muster_arrays+=("$muster_name") ;;
      *) if [[ ${!muster_name@a} == *A* ]]; then
           muster_arrays+=("$muster_name")
         elif [[ -v $muster_name ]]; then
           muster_fields+=("$muster_name" "${!muster_name@a}" "${!muster_name}")
         fi ;;
    esac
  done
  muster_say variables "${muster_fields[@]}"
}
muster_tell_state() {
  muster_tell_variables
  {
    printf 'state\0'
    ((${#muster_arrays[@]} == 0)) || declare -p "${muster_arrays[@]}"
    printf '\0'
    (($1 == 0)) || declare -f
    printf '\0\036\0'
  } >&"$muster_link"
}
muster_call() {
  local muster_status muster_name muster_output
  muster_tell_variables
  muster_say call "$@"
  muster_hear muster_status muster_name muster_output
  [[ -z $muster_name ]] || mapfile -t "$muster_name" < <(printf %s "$muster_output")
  ((muster_status == 0)) || exit 1
}
die() {
  local IFS=' ' status=1
  [[ $1 != +([0-9]) ]] || { status=$1; shift; }
  ((status == 0)) || muster_say die "$*"
  exit "$status"
}
log() { :; }
vlog() { :; }
dbg() { :; }
oecho() { :; }
eecho() { :; }
syslog() { logger -t nhc -p daemon.err -- "$*" 2>/dev/null; return 0; }
syslog_flush() { :; }
nhc_hw_gather_data() { :; }
)bash";

/// Loaded after LBNL's scripts, whose versions need its main program.
inline constexpr std::string_view bash_helpers = R"bash(
mcheck_glob() { [[ $1 == $2 ]]; }
mcheck_regexp() { [[ $1 =~ $2 ]]; }
mcheck_range() { mcheck "$1" "{$2}"; }
mcheck() {
  local muster_status
  case $2 in
    !*) ! mcheck "$1" "${2:1}" ;;
    /*/) mcheck_regexp "$1" "${2:1:-1}" ;;
    [[:alnum:]*?/[]* | '') mcheck_glob "$1" "$2" ;;
    *) muster_tell_variables; muster_say match "$1" "$2"; muster_hear muster_status
       return "$muster_status" ;;
  esac
}
muster_scale() {
  local muster_text=${1%[bB]} muster_unit=1 muster_next=$3 muster_letter
  for muster_letter in k m g t p e; do
    [[ ${muster_text,,} != *$muster_letter ]] || { muster_unit=$muster_next; break; }
    muster_next=$((muster_next * $4))
  done
  [[ -z $2 ]] || printf -v "$2" %s "${1:+$((${muster_text%[[:alpha:]]} * muster_unit))}"
}
muster_shorten() {
  local muster_number=$1 muster_target=$2 muster_step=$3
  shift 3
  while (($# > 1 && muster_number >= muster_step)); do
    muster_number=$((muster_number / muster_step))
    shift
  done
  printf -v "$muster_target" %s "$muster_number$1"
}
nhc_common_parse_size() { muster_scale "$1" "$2" 1 1024; }
nhc_common_parse_count() { muster_scale "$1" "$2" 1000 1000; }
nhc_common_unparse_size() { muster_shorten "$1" "$2" 1024 kB MB GB TB PB EB; }
nhc_common_unparse_count() { muster_shorten "$1" "$2" 1000 '' k M G T P E; }
nhc_common_get_uid() { printf -v "$2" %s "$(id -u -- "$1" 2>/dev/null)"; }
nhc_common_get_userid() { printf -v "$2" %s "$(id -nu -- "$1" 2>/dev/null)"; }
nhc_common_get_unix_time() { SECONDS=$EPOCHSECONDS; [[ -z $1 ]] || printf -v "$1" %s "$SECONDS"; }
nhc_cmd_with_timeout() {
  if [[ $(type -t "$2") == file ]]; then
    timeout --foreground --preserve-status -k 1 "$@"
  else
    "${@:2}"
  fi
}
)bash";

}  // namespace muster::agent
