// ConfigManager.h: cali-manager.h for C++. Copies of a manager are the same manager.
//
// SPDX-License-Identifier: Apache-2.0
#ifndef HEDDLE_CALI_CONFIG_MANAGER_H
#define HEDDLE_CALI_CONFIG_MANAGER_H

#include <memory>
#include <string>
#include <vector>

namespace cali
{

class ConfigManager
{
  public:
    ConfigManager();
    explicit ConfigManager(const char *configs);
    ~ConfigManager();

    bool add(const char *configs);
    void set_default_parameter(const char *key, const char *value);
    void set_default_parameter_for_config(const char *config, const char *key, const char *value);
    bool error() const;
    std::string error_msg() const;
    /** What is wrong with them, if anything is. */
    std::string check(const char *configs, bool unused = false) const;
    std::vector<std::string> available_config_specs() const;
    std::string get_documentation_for_spec(const char *config) const;
    void start();
    void stop();
    void flush();

    // Accepted, and not acted on.
    void add_config_spec(const char *json);
    void add_option_spec(const char *json);
    void load(const char *file);

  private:
    std::shared_ptr<void> state_;
};

} // namespace cali
#endif
