#include "harness/base/secrets.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace cubisect::db {
namespace {

TEST(Secrets, AreHiddenAndOrdinaryTextIsNot) {
  learn_secrets({{"CI_JOB_TOKEN", "0123456789abcdefghijklmnopqrstuv"},
                 {"dbPassword", "p@ss\"word"},
                 {"MYSQL_PWD", "opensesame\n"},
                 {"LICENSE_KEY", "AB12-CD34"},
                 {"ANY", "glpat-xyzzy"},
                 {"HTTPS_PROXY", "http://me:swordfish@proxy.invalid"},
                 {"SHORT_SECRET", "yes"},
                 {"MAX_TOKENS", "1000000"},
                 {"TOKENIZER", "wordpiece"},
                 {"sort_key", "momentum"},
                 {"GIT_AUTHOR_NAME", "cubisect tests"},
                 {"TOKEN_FILE", "/dev/null"},
                 {"PWD", "/no/such/folder"}});
  const std::vector<std::pair<const char*, const char*>> hidden{
      {"a 0123456789abcdefghijklmnopqrstuv b", "a *** b"},
      {"cut 0123456789abcdefg... ghijklmnopqrstuv", "cut ***... ***"},
      {R"(p@ss"word ["p@ss\"word"] p%40ss%22word)", R"(*** ["***"] ***)"},
      {"opensesame, AB12-CD34, glpat-xyzzy, swordfish", "***, ***, ***, ***"},
      {"https://me:a@b@host.invalid/x@y https://tok@host.invalid",
       "https://me:***@host.invalid/x@y https://***@host.invalid"},
      {"-H 'authorization: Basic bWU6eA==' -v", "-H 'authorization: Basic ***' -v"}};
  for (const auto& [text, expected] : hidden) {
    EXPECT_EQ(without_secrets(text), expected);
    EXPECT_EQ(without_secrets(expected), expected);
  }
  for (const char* text : {"", "://", "yes: 1000000 wordpiece momentum by cubisect tests", "/dev/null /no/such/folder",
                           "ssh://git@host.invalid/a https://host.invalid:8080/a@b token=comma 0123456789"}) {
    EXPECT_EQ(without_secrets(text), text);
  }
}

}  // namespace
}  // namespace cubisect::db
