// Photons of 20 MeV shower in a lead slab, on several threads: first with Geant4's angular
// generators, then with their replacements. The two runs must agree.

#include <array>
#include <cstdio>
#include <memory>

#include <G4BetheHeitlerModel.hh>
#include <G4Box.hh>
#include <G4ComptonScattering.hh>
#include <G4Electron.hh>
#include <G4EmBuilder.hh>
#include <G4EmParameters.hh>
#include <G4Gamma.hh>
#include <G4GammaConversion.hh>
#include <G4LogicalVolume.hh>
#include <G4ModifiedTsai.hh>
#include <G4NistManager.hh>
#include <G4PEEffectFluoModel.hh>
#include <G4PVPlacement.hh>
#include <G4ParticleGun.hh>
#include <G4PhotoElectricEffect.hh>
#include <G4PhysicsListHelper.hh>
#include <G4Positron.hh>
#include <G4Run.hh>
#include <G4RunManagerFactory.hh>
#include <G4SauterGavrilaAngularDistribution.hh>
#include <G4SeltzerBergerModel.hh>
#include <G4SystemOfUnits.hh>
#include <G4UserEventAction.hh>
#include <G4UserRunAction.hh>
#include <G4UserSteppingAction.hh>
#include <G4VUserActionInitialization.hh>
#include <G4VUserDetectorConstruction.hh>
#include <G4VUserPhysicsList.hh>
#include <G4VUserPrimaryGeneratorAction.hh>
#include <G4eBremsstrahlung.hh>
#include <G4eIonisation.hh>
#include <G4eMultipleScattering.hh>
#include <G4eplusAnnihilation.hh>

#include "angular_generators.hpp"
#include "histogram.hpp"

namespace {

constexpr double beam_energy = 20 * MeV;
constexpr double half_thickness = 10 * mm;
constexpr int thread_count = 4;
constexpr int event_count = 40'000;

bool uses_replacements = false;  // Changes only between runs.

// Lets one process compare both. An application passes `new Replacement` to the model instead.
template <class Original, class Replacement>
class switched_generator : public G4VEmAngularDistribution {
 public:
  switched_generator() : G4VEmAngularDistribution("switched") {}

  G4ThreeVector& SampleDirection(const G4DynamicParticle* particle, G4double energy, G4int z,
                                 const G4Material* material) override {
    return get_active().SampleDirection(particle, energy, z, material);
  }
  void SamplePairDirections(const G4DynamicParticle* photon, G4double electron_energy,
                            G4double positron_energy, G4ThreeVector& electron,
                            G4ThreeVector& positron, G4int z, const G4Material* material) override {
    get_active().SamplePairDirections(photon, electron_energy, positron_energy, electron, positron,
                                      z, material);
  }

 private:
  G4VEmAngularDistribution& get_active() {
    if (uses_replacements) return replacement_;
    return original_;
  }

  Original original_;
  Replacement replacement_;
};

template <class Process, class Model, class Generator>
Process* make_process() {
  auto* model = new Model;
  model->SetAngularDistribution(new Generator);
  auto* process = new Process;
  process->SetEmModel(model);
  return process;
}

class physics_list : public G4VUserPhysicsList {
  void ConstructParticle() override { G4EmBuilder::ConstructMinimalEmSet(); }

  void ConstructProcess() override {
    using sauter = switched_generator<G4SauterGavrilaAngularDistribution, sauter_gavrila_generator>;
    using tsai = switched_generator<G4ModifiedTsai, tsai_generator>;
    AddTransportation();
    G4PhysicsListHelper& helper = *G4PhysicsListHelper::GetPhysicsListHelper();
    G4ParticleDefinition* photon = G4Gamma::Gamma();
    helper.RegisterProcess(make_process<G4PhotoElectricEffect, G4PEEffectFluoModel, sauter>(),
                           photon);
    helper.RegisterProcess(new G4ComptonScattering, photon);
    helper.RegisterProcess(make_process<G4GammaConversion, G4BetheHeitlerModel, tsai>(), photon);
    for (auto* lepton :
         std::array<G4ParticleDefinition*, 2>{G4Electron::Electron(), G4Positron::Positron()}) {
      helper.RegisterProcess(new G4eMultipleScattering, lepton);
      helper.RegisterProcess(new G4eIonisation, lepton);
      helper.RegisterProcess(make_process<G4eBremsstrahlung, G4SeltzerBergerModel, tsai>(), lepton);
    }
    helper.RegisterProcess(new G4eplusAnnihilation, G4Positron::Positron());
  }
};

class slab_detector : public G4VUserDetectorConstruction {
  G4VPhysicalVolume* Construct() override {
    auto* box = new G4Box("slab", 20 * cm, 20 * cm, half_thickness);
    G4Material* lead = G4NistManager::Instance()->FindOrBuildMaterial("G4_Pb");
    return new G4PVPlacement(nullptr, {}, new G4LogicalVolume(box, lead, "slab"), "slab", nullptr,
                             false, 0);
  }
};

enum quantity { photoelectron_angle, bremsstrahlung_angle, pair_angle, deposit, quantity_count };
using histograms = std::array<histogram, quantity_count>;

class scored_run : public G4Run {
 public:
  void Merge(const G4Run* other) override {
    const histograms& part = static_cast<const scored_run*>(other)->scores;
    for (std::size_t k = 0; k < scores.size(); ++k) scores[k].merge(part[k]);
    G4Run::Merge(other);
  }

  histograms scores;
};

histograms& get_scores() {
  return static_cast<scored_run*>(G4RunManager::GetRunManager()->GetNonConstCurrentRun())->scores;
}

class run_action : public G4UserRunAction {
  G4Run* GenerateRun() override { return new scored_run; }
};

class event_action : public G4UserEventAction {
 public:
  void BeginOfEventAction(const G4Event* /*event*/) override { energy = 0; }
  void EndOfEventAction(const G4Event* /*event*/) override {
    get_scores()[deposit].add(energy / beam_energy);
  }

  double energy = 0;
};

class stepping_action : public G4UserSteppingAction {
 public:
  explicit stepping_action(event_action& event) : event_(event) {}

  void UserSteppingAction(const G4Step* step) override {
    event_.energy += step->GetTotalEnergyDeposit();
    const auto& secondaries = *step->GetSecondaryInCurrentStep();
    if (secondaries.empty()) return;
    const G4Track& secondary = *secondaries.front();
    const auto add_angle = [&](quantity scored, const G4ThreeVector& axis) {
      get_scores()[scored].add(scale_angle(secondary.GetMomentumDirection() * axis));
    };
    const G4String& process = secondary.GetCreatorProcess()->GetProcessName();
    if (process == "phot")
      add_angle(photoelectron_angle, step->GetPreStepPoint()->GetMomentumDirection());
    if (process == "conv") add_angle(pair_angle, secondaries.back()->GetMomentumDirection());
    if (process == "eBrem")
      add_angle(bremsstrahlung_angle, step->GetPostStepPoint()->GetMomentumDirection());
  }

 private:
  event_action& event_;
};

class photon_beam : public G4VUserPrimaryGeneratorAction {
  void GeneratePrimaries(G4Event* event) override {
    G4ParticleGun gun(G4Gamma::Gamma());
    gun.SetParticleEnergy(beam_energy);
    gun.SetParticlePosition({0, 0, -0.999 * half_thickness});
    gun.SetParticleMomentumDirection({0, 0, 1});
    gun.GeneratePrimaryVertex(event);
  }
};

class action_initialization : public G4VUserActionInitialization {
  void BuildForMaster() const override { SetUserAction(new run_action); }
  void Build() const override {
    auto* event = new event_action;
    SetUserAction(new photon_beam);
    SetUserAction(new run_action);
    SetUserAction(event);
    SetUserAction(new stepping_action(*event));
  }
};

}  // namespace

int main() {
  const std::unique_ptr<G4RunManager> manager(
      G4RunManagerFactory::CreateRunManager(G4RunManagerType::MTOnly));
  manager->SetNumberOfThreads(thread_count);
  G4EmParameters::Instance()->SetVerbose(0);
  manager->SetUserInitialization(new slab_detector);
  manager->SetUserInitialization(new physics_list);
  manager->SetUserInitialization(new action_initialization);
  manager->Initialize();

  manager->BeamOn(event_count);
  const histograms original = get_scores();
  uses_replacements = true;
  manager->BeamOn(event_count);
  const histograms replaced = get_scores();

  const std::array names{"Angle of photoelectrons", "Angle of bremsstrahlung",
                         "Opening angle of pairs", "Energy deposit"};
  bool agrees = true;
  for (std::size_t k = 0; k < names.size(); ++k)
    agrees = check_agreement(names[k], original[k], replaced[k]) && agrees;
  return agrees ? 0 : 1;
}
